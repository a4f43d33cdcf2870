import { LRUCache } from 'lru-cache';
import type { State } from '../../extensions/step.js';
import type { Sql } from '../../platform/database.js';
import { MiB } from '../../sdk/protocol/limits.js';

/** JSON text, with the version that it has in PostgreSQL. Version 0 is a value that was never written. */
interface Stored {
  version: number;
  json: string | null;
}

const absent: Stored = { version: 0, json: null };

export class StateConflict extends Error {}

/**
 * Extension state as one lane last saw it. Steps read it without waiting, taking an unknown value for an
 * absent one; the commit checks every version that was read, and a wrong guess is corrected and run again.
 */
export class VersionedState {
  private readonly known = new LRUCache<string, Stored>({
    maxSize: 32 * MiB,
    sizeCalculation: ({ json }, id) => 100 + id.length + (json?.length ?? 0),
  });
  /** What the present attempt has read, and for some of that, written. */
  private read = new Map<string, Stored>();
  private written = new Map<string, string | null>();
  /** What the last conflict showed, kept apart so that the next attempt has it however full the cache is. */
  private corrected = new Map<string, Stored>();

  get isUsed(): boolean {
    return this.read.size > 0;
  }

  /** Runs the steps for one message. What they have set counts only if they do not refuse it. */
  run<Refusal>(steps: (stateOf: (extension: string) => State) => Refusal | undefined): Refusal | undefined {
    const draft = new Map<string, string | null>();
    const refusal = steps((extension) => ({
      get: (scope, key) => {
        const id = JSON.stringify([extension, scope, key]);
        const json = draft.has(id) ? draft.get(id) : this.current(id);
        return json ? (JSON.parse(json) as unknown) : undefined;
      },
      set: (scope, key, value) => {
        const id = JSON.stringify([extension, scope, key]);
        this.current(id);
        draft.set(id, value === undefined ? null : JSON.stringify(value));
      },
    }));
    if (refusal === undefined) for (const [id, json] of draft) this.written.set(id, json);
    return refusal;
  }

  /** Part of the journal's transaction. Throws a `StateConflict` if anything that was read has changed. */
  async write(sql: Sql): Promise<void> {
    if (!this.isUsed) return;
    // The upsert locks the rows, absent ones too, and in one order on every gateway.
    const rows = await sql.query<Stored & { id: string }>(
      `INSERT INTO extension_state (id, version) SELECT id, 0 FROM unnest($1::text[]) AS id ORDER BY id
       ON CONFLICT (id) DO UPDATE SET version = extension_state.version RETURNING id, version, json`,
      [[...this.read.keys()]],
    );
    if (rows.some(({ id, version }) => this.read.get(id)?.version !== version)) {
      for (const { id, ...stored } of rows) this.corrected.set(id, stored);
      throw new StateConflict();
    }
    await sql.query(
      `UPDATE extension_state SET version = version + 1, json = written.json
       FROM unnest($1::text[], $2::text[]) AS written (id, json) WHERE extension_state.id = written.id`,
      [[...this.written.keys()], [...this.written.values()]],
    );
  }

  endAttempt(wasCommitted: boolean): void {
    if (wasCommitted) {
      for (const [id, { version, json }] of this.read) {
        const stored = this.written.has(id)
          ? { version: version + 1, json: this.written.get(id) ?? null }
          : { version, json };
        this.known.set(id, stored);
      }
      this.corrected = new Map();
    }
    this.read = new Map();
    this.written = new Map();
  }

  private current(id: string): string | null {
    const stored = this.read.get(id) ?? this.corrected.get(id) ?? this.known.get(id) ?? absent;
    this.read.set(id, stored);
    return this.written.has(id) ? (this.written.get(id) ?? null) : stored.json;
  }
}
