import type { JournalPort } from '../../extensions/tracking/journal-port.js';
import type { Core } from '../core.js';

export function journalPort(core: Core): JournalPort {
  return core;
}
