import { directoryOf } from '../../admin-service/extensions/directory.js';
import type { Host } from '../../extensions/built-in.js';
import type { Surroundings } from '../../extensions/engine/trial.js';
import type { Core } from '../core.js';
import { postNotices } from '../journal/notices.js';
import { journalPort } from '../journal/port.js';
import { listState, loadState } from './state.js';
import { tryStep } from './try-step.js';
import { tellUndelivered } from './undelivered.js';

/** What the gateway gives extensions' steps. */
export function surroundingsOf({ database, view, workshop }: Core): Surroundings {
  return {
    directory: directoryOf(view),
    performer: workshop,
    loadState: (slots) => loadState(database, slots),
  };
}

/** What it gives the routes and chores of the built-in ones. */
export function hostOf(core: Core, secretKey: string): Host {
  const { database, log, view } = core;
  return {
    database,
    directory: directoryOf(view),
    enabledOn: (channelId, extension) => view.extensionsOn(channelId).find(({ name }) => name === extension),
    listState: ({ id }, prefix, after, take) => listState(database, id, prefix, after, take),
    tryStep: ({ id }, messages, step) => tryStep(surroundingsOf(core), core, id, messages, step),
    notify: postNotices,
    tellUndelivered: (sql, channelId, messages, fate) =>
      tellUndelivered(sql, view.channel(channelId).name, messages, fate),
    async withWebhook(memberIds) {
      const rows = await database.query<{ id: number }>(
        `SELECT member_id AS id FROM channels JOIN readers ON channel_id = channels.id AND member_id = owner_id
           JOIN webhooks ON reader_id = readers.id
         WHERE owner_id = ANY ($1) AND kind = 'mailbox' AND readers.ended_at IS NULL`,
        [memberIds],
      );
      return new Set(rows.map(({ id }) => id));
    },
    journal: journalPort(core),
    secretKey,
    log,
  };
}
