import type { Chore } from '../../extensions/built-in.js';
import { Routine } from '../../platform/routine.js';
import { acquire, holderOf } from '../cluster/lease.js';
import type { Core } from '../core.js';
import type { Deliveries } from '../delivery/deliveries.js';
import { LapseWatch } from '../extensions/lapses.js';
import { clearEndedState } from '../extensions/state.js';
import { historyChores } from '../history/replay.js';
import type { Lanes } from '../interceptor/lanes.js';
import { indexJournal } from '../overview/search-indexing.js';
import { BacklogSurvey } from './backlog-survey.js';
import { enforceCaps, expire } from './expiry.js';
import { filteredMessageClearing } from './filters.js';
import { ownMessageClearing } from './own-messages.js';
import { heldReminding, reportStalls } from './reminders.js';
import { removeExpired } from './retention.js';
import { dismantle, ownerQueueInspection } from './topology.js';

/** Starts the background chores. One gateway at a time does them, though a second would do no harm. */
export function startUpkeep(core: Core, lanes: Lanes, deliveries: Deliveries, more: Chore[]): Routine[] {
  const { database, log, presence } = core;
  let charge = { at: -Infinity, isHeld: Promise.resolve(false) };
  const mayWork = (): Promise<boolean> => {
    if (performance.now() - charge.at > 1000) charge = { at: performance.now(), isHeld: isInCharge(core) };
    return charge.isHeld;
  };
  const chore = (name: string, seconds: number, task: (signal: AbortSignal) => Promise<void>): Routine =>
    new Routine(name, seconds * 1000, log, async (signal) => {
      if (presence.isFresh && (await mayWork())) await task(signal);
    });

  const lapses = new LapseWatch(core);
  const backlogs = new BacklogSurvey(database);
  return [
    chore('Ending expired and surplus messages', 1, () =>
      expire(core, deliveries).then(() => enforceCaps(core, deliveries)),
    ),
    chore('Reminding', 2, heldReminding(core)),
    chore('Surveying backlogs', 2, () => backlogs.run().then(() => reportStalls(core))),
    chore('Inspecting owner queues', 30, ownerQueueInspection(core, lanes)),
    chore("Clearing readers' own messages", 10, ownMessageClearing(core, deliveries)),
    chore('Clearing filtered messages', 0.5, filteredMessageClearing(core, deliveries)),
    chore('Deleting queues', 10, () => dismantle(core, lanes)),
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

/** No commit checks this lease's epoch, so its holder need not write it again. */
async function isInCharge({ database, presence: { self } }: Core): Promise<boolean> {
  const holder = await holderOf(database, 'upkeep', 0);
  if (holder) return holder.id === self.id;
  const lease = await acquire(database, 'upkeep', 0, self.id);
  return lease !== undefined && 'epoch' in lease;
}
