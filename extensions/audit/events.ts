import type { AuditedAction } from '../../sdk/protocol/api/audit.js';
import type { Header } from '../../sdk/protocol/header.js';
import { type PackedHeaders, unpackHeaders } from '../../sdk/protocol/parcel.js';
import type { Recorded } from '../built-in.js';

/*
 * What a trail records. Once chained, these are part of the export's format, and can never be rewritten:
 * add fields, but do not rename them or change their meaning.
 */

/** The trail of administrative actions. Any other has its channel's id. */
export const actionsTrail = 0;

/** No name of a channel starts like this. */
export function trailName(trailId: number): string {
  return trailId === actionsTrail ? 'actions' : `~${trailId}`;
}

export const forms = ['received', 'changed'] as const;
export type Form = (typeof forms)[number];

/** One verdict on a run of one sender's messages. */
export interface VerdictEvent extends Pick<
  Recorded,
  'status' | 'sender' | 'stream' | 'number' | 'sequence' | 'by' | 'moderator' | 'reason'
> {
  kind: 'verdict';
  sentAt: string;
  count: number;
  redriven?: true;
  headers: PackedHeaders;
  /** In place of `reason`, if that may quote a body. It is then kept, shown and erased as bodies are. */
  reasonSha256?: string;
  /** The record has only the manifest's digest, so that it stays small, and valid when a body is erased. */
  contents?: { forms: Form[]; manifest: string; bodiesKept: boolean };
}

export interface ActionEvent extends Omit<AuditedAction, 'position' | 'at'> {
  kind: 'action';
}

export type Intervention =
  | { kind: 'erased'; id: string; records: number[]; by: string; reason: string }
  | { kind: 'aged'; through: number; reason: string }
  | { kind: 'legal-hold-placed' | 'legal-hold-lifted'; by: string; reason?: string };

export type Event = VerdictEvent | ActionEvent | Intervention;

export type Chained<Kind extends Event = Event> = Kind & { position: number; at: string };

/** The event's messages, as `messageId` takes them. */
export function runOf(event: VerdictEvent): { stream: string; number: number; headers: Header[] } {
  return { stream: event.stream, number: event.number, headers: unpackHeaders(event.headers, event.count) };
}
