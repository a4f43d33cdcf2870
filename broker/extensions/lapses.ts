import type { Core } from '../core.js';
import { type Posting, postNotices } from '../journal/notices.js';

/** Tells owners, once, when an extension of theirs has lost a right that it needs on another channel. */
export class LapseWatch {
  private seenVersion = -1;

  constructor(private readonly core: Core) {}

  async inspect(): Promise<void> {
    const { chains, database, view } = this.core;
    const { version } = view.state;
    if (version === this.seenVersion) return;
    const enablements = chains.enablements.map((enablement) => ({
      enablement,
      id: enablement.id,
      lapse: enablement.lapses.join('; ') || null,
    }));
    await database.transaction(async (sql) => {
      const changed = await sql.query<{ id: number }>(
        `UPDATE enabled_extensions SET noticed_lapse = lapse FROM json_to_recordset($1) AS enablement (id integer, lapse text)
         WHERE enabled_extensions.id = enablement.id AND noticed_lapse IS DISTINCT FROM lapse RETURNING enablement.id`,
        [JSON.stringify(enablements.map(({ id, lapse }) => ({ id, lapse })))],
      );
      const ids = new Set(changed.map(({ id }) => id));
      const postings = enablements.flatMap(
        ({ id, enablement: { owner, channel, extension }, lapse }): Posting[] => {
          if (lapse === null || !ids.has(id)) return [];
          const body = { channel: channel.name, extension: extension.name, reason: lapse };
          return [{ to: { memberId: owner.id }, notice: { type: 'quayside.extension.lapsed', body } }];
        },
      );
      await postNotices(sql, postings);
    });
    this.seenVersion = version;
  }
}
