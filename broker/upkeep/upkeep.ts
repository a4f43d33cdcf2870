import type { Chore } from '../../extensions/built-in.js';
import { Routine } from '../../platform/routine.js';
import { acquire } from '../cluster/lease.js';
import type { Core } from '../core.js';
import type { Deliveries } from '../delivery/deliveries.js';
import { LapseWatch } from '../extensions/lapses.js';
import { clearEndedState } from '../extensions/state.js';
import { historyChores } from '../history/replay.js';
import type { Lanes } from '../interceptor/lanes.js';
import { indexJournal } from '../overview/search-indexing.js';
import { enforceCaps, expire } from './expiry.js';
import { clearFilteredMessages } from './filters.js';
import { clearOwnMessages } from './own-messages.js';
import { remindOfHeld, reportStalls } from './reminders.js';
import { removeExpired } from './retention.js';
import { dismantle, inspectOwnerQueues } from './topology.js';

/** Starts the background chores. One gateway at a time does them, though a second would do no harm. */
export function startUpkeep(core: Core, lanes: Lanes, deliveries: Deliveries, more: Chore[]): Routine[] {
  const { database, log, presence } = core;
  const chore = (name: string, seconds: number, task: (signal: AbortSignal) => Promise<void>): Routine =>
    new Routine(name, seconds * 1000, log, async (signal) => {
      if (!presence.isFresh) return;
      const lease = await acquire(database, 'upkeep', 0, presence.self.id);
      if (lease && 'epoch' in lease) await task(signal);
    });

  const lapses = new LapseWatch(core);
  return [
    chore('Ending expired and surplus messages', 1, () =>
      expire(core, deliveries).then(() => enforceCaps(core, deliveries)),
    ),
    chore('Reminding', 2, () => remindOfHeld(core).then(() => reportStalls(core))),
    chore('Inspecting owner queues', 30, (signal) => inspectOwnerQueues(core, lanes, signal)),
    chore("Clearing readers' own messages", 10, () => clearOwnMessages(core, deliveries)),
    chore('Clearing filtered messages', 0.5, () => clearFilteredMessages(core, deliveries)),
    chore('Deleting queues', 10, () => dismantle(core)),
    chore('Retention', 60, (signal) => removeExpired(database, signal)),
    // A twentieth of the time at most, so that a flood of messages is indexed after it has passed.
    chore('Indexing the journal', 2, (signal) => indexJournal(database, 100, signal)),
    chore("Watching extensions' rights", 2, () => lapses.inspect()),
    chore("Clearing disabled extensions' state", 2, (signal) => clearEndedState(database, signal)),
    ...[...historyChores(core), ...more].map((other) =>
      chore(other.name, other.seconds, (signal) => other.run(signal)),
    ),
  ];
}
