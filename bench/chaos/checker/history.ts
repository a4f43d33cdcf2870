import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';

export type Door = 'sdk' | 'http';

/** Times are milliseconds on the machine's monotonic clock, which all of its processes share. */
interface Moment {
  at: number;
}

interface Span extends Moment {
  startedAt: number;
}

/** A sender counts its messages to a channel, and writes the number into each body. */
interface Content {
  channel: string;
  sender: string;
  number: number;
  digest: string;
}

/** One answer to a send. `refused` is sure not to be published; `unknown` may be. */
export interface Send extends Span, Content {
  kind: 'send';
  door: Door;
  status: 'published' | 'held' | 'scheduled' | 'queued' | 'relayed' | 'refused' | 'unknown';
  id?: string;
  sequence?: number;
}

interface Receipt extends Moment {
  channel: string;
  member: string;
  /** One of the member's receivers. It keeps the name when it is restarted. */
  instance: string;
}

/** Written before the message can be acknowledged. */
export interface Delivery extends Receipt, Content {
  kind: 'delivery';
  id: string;
  sequence: number;
  redelivered: boolean;
  /** The original's id, if composition has made this copy. */
  copyOf?: string;
  /** When the request was made that brought the message. The SDK fetches ahead, and does not say. */
  askedAt?: number;
  /** It came to a webhook. */
  isPushed?: boolean;
}

/** Written once the gateway has confirmed it. */
export interface Acknowledgement extends Receipt {
  kind: 'acknowledgement';
  sequences: number[];
}

/** It took effect at some time within the span. */
export interface RightChange extends Span {
  kind: 'grant' | 'revocation';
  channel: string;
  member: string;
  right: 'read' | 'write';
  /** Whether what is written under this right needs the owner's approval. */
  moderated?: boolean;
}

/** Written before the gateway is told. */
interface Decision extends Moment {
  kind: 'approval' | 'rejection';
  ids: string[];
}

/** From its injection until it was repaired. */
export interface Fault extends Span {
  kind: 'fault';
  name: string;
  target: string;
}

/** Something that should never happen, such as a process that ends by itself or traffic that does not resume. */
export interface Incident extends Moment {
  kind: 'incident';
  description: string;
}

/** From before the first send, every message of `from` is to be copied to `channel`. */
interface Link extends Moment {
  kind: 'link';
  from: string;
  channel: string;
}

/** Read after the run: the ids that a channel's audit trail has as published, in its order; or as much of that as fits a line. */
export interface Trail extends Moment {
  kind: 'trail';
  channel: string;
  published: [id: string, sequence: number][];
}

export type Event =
  Send | Delivery | Acknowledgement | RightChange | Decision | Fault | Incident | Link | Trail;

/** Reads a folder with one file of JSON lines for each process. A kill may have left a last line unfinished. */
export async function readHistory(folder: string): Promise<Event[]> {
  const events: Event[] = [];
  for (const file of await readdir(folder)) {
    let unfinished = '';
    for await (const chunk of createReadStream(join(folder, file), 'utf8') as AsyncIterable<string>) {
      const lines = (unfinished + chunk).split('\n');
      unfinished = lines.pop() ?? '';
      for (const line of lines) events.push(JSON.parse(line) as Event);
    }
  }
  return events;
}
