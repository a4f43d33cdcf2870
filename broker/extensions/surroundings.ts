import { directoryOf } from '../../admin-service/extensions/directory.js';
import type { Host } from '../../extensions/built-in.js';
import type { Surroundings } from '../../extensions/engine/trial.js';
import type { Core } from '../core.js';
import { postNotices } from '../journal/notices.js';
import { journalPort } from '../journal/port.js';
import { listState, loadState } from './state.js';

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
    notify: postNotices,
    journal: journalPort(core),
    secretKey,
    log,
  };
}
