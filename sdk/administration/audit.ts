import { Readable } from 'node:stream';
import type * as api from '../protocol/api/audit.js';
import type { Affected } from '../protocol/api/messages.js';
import { checkTime } from '../protocol/header.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

type Search<Query> = Omit<Query, 'after' | 'since' | 'until'> & {
  since?: Date | string;
  until?: Date | string;
} & CallOptions;

export type AuditSearch = Search<api.AuditQuery>;
export type ActionSearch = Search<api.ActionQuery>;

/** Audit trails. In place of a channel's name, each call takes its `trail`, which outlasts the channel. */
export class Audit {
  constructor(private readonly session: Session) {}

  trails(options?: CallOptions): AsyncIterable<api.AuditTrail> {
    return this.session.list('/v1/audit/trails', options);
  }

  /** Oldest first. It finds every verdict that was given before the call. */
  search(channel: string, search: AuditSearch = {}): AsyncIterable<api.AuditEntry> {
    return this.session.list(base(channel), withTimesAsText(search));
  }

  /** For the owner only. */
  async body(
    channel: string,
    id: string,
    { signal, ...query }: api.BodyQuery & CallOptions = {},
  ): Promise<Buffer> {
    const call = { method: 'GET', path: base(channel) + path`/messages/${id}/body`, query, signal } as const;
    return Buffer.from(await (await this.session.fetch(call)).arrayBuffer());
  }

  /** What `quayside audit verify` checks. */
  export(channel: string, options: api.ExportQuery & CallOptions = {}): Promise<Readable> {
    return this.download(`${base(channel)}/export`, options);
  }

  /** Erases a message's body from the trail for good, and counts its copies. */
  erase(channel: string, id: string, reason: string, { signal }: CallOptions = {}): Promise<Affected> {
    return this.session.call('POST', base(channel) + path`/messages/${id}/erase`, {
      json: { reason },
      signal,
    });
  }

  placeHold(channel: string, reason: string, { signal }: CallOptions = {}): Promise<api.LegalHold> {
    return this.session.call('PUT', `${base(channel)}/hold`, { json: { reason }, signal });
  }

  liftHold(channel: string, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', `${base(channel)}/hold`, { signal });
  }

  /** The administrative actions, for administrators. */
  actions(search: ActionSearch = {}): AsyncIterable<api.AuditedAction> {
    return this.session.list('/v1/audit/actions', withTimesAsText(search));
  }

  exportActions(options: Pick<api.ExportQuery, 'from'> & CallOptions = {}): Promise<Readable> {
    return this.download('/v1/audit/actions/export', options);
  }

  keys({ signal }: CallOptions = {}): Promise<api.AuditKeys> {
    return this.session.call('GET', '/v1/audit/keys', { signal });
  }

  private async download(
    path: string,
    { signal, ...query }: api.ExportQuery & CallOptions,
  ): Promise<Readable> {
    const { body } = await this.session.fetch({ method: 'GET', path, query, signal, isSlow: true });
    return Readable.from(body ?? [], { objectMode: false });
  }
}

function base(channel: string): string {
  return path`/v1/channels/${channel}/audit`;
}

function withTimesAsText({ since, until, ...search }: Search<unknown>): CallOptions & Search<unknown> {
  return { ...search, since: since && checkTime('since', since), until: until && checkTime('until', until) };
}
