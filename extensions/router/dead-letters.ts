/* How a dead letter ends: routed after all, discarded, or expired. */
import type { Sql } from '../../platform/database.js';
import type { Rerouted, RouterMark } from '../../sdk/protocol/api/router.js';
import type { Enabled, Host } from '../built-in.js';
import type { Context, Message } from '../contract.js';
import * as store from './dead-letter-store.js';
import { Matching } from './matching.js';
import { recordTurns, turnsOf } from './records.js';
import { forward } from './routing.js';
import type { Settings } from './settings.js';

/** Holds dead letters against the rules as they are now. They pass none of the channel's other steps again. */
export async function reroute(host: Host, router: Enabled<Settings>, ids?: string[]): Promise<Rerouted> {
  const { channelId, settings } = router;
  const total = { count: 0, remaining: 0 };
  for await (const letters of store.readDeadLetters(host.database, { channelId, ids })) {
    const tried = await host.tryStep(router, letters, (message, context, { routedTo }) =>
      routeAgain(message, context as Context<Settings>, routedTo),
    );
    await host.database.transaction(async (sql) => {
      const unchanged = await store.lockUnchanged(sql, letters);
      const taken = tried.filter(({ position }) => unchanged.has(position));
      const turns = taken.flatMap(({ stamps, result: { to } }) => turnsOf(stamps, { to }));
      const statements = taken.flatMap(({ position, routedTo, result: { to, deadLetter }, send }) => {
        total[deadLetter === undefined ? 'count' : 'remaining'] += 1;
        const services = [...routedTo, ...to.map(({ service }) => service)];
        return [send(sql), store.reviseDeadLetter(sql, position, deadLetter, services)];
      });
      await Promise.all([...statements, recordTurns(sql, channelId, settings, turns)]);
    });
  }
  return total;
}

function routeAgain(message: Message, context: Context<Settings>, routedTo: string[]): RouterMark {
  const matching = new Matching(message, context, (service) => !routedTo.includes(service));
  forward(matching, context);
  return routedTo.length > 0 ? { ...matching.mark, deadLetter: matching.doubt } : matching.mark;
}

export async function discard(host: Host, selection: store.Selection, reason: string): Promise<number> {
  const through = await store.lastPosition(host.database);
  return end(host, (sql) => store.takeSelected(sql, selection, through), 'discarded', reason);
}

export async function endOverdue(host: Host, signal: AbortSignal): Promise<void> {
  await end(host, store.takeExpired, 'expired', 'Its time ran out while it was a dead letter', signal);
  await end(host, store.takeOrphaned, 'discarded', 'The channel was destroyed', signal);
}

/** Ends what `take` gives until that is nothing, tells the senders, and returns how many there were. */
async function end(
  host: Host,
  take: (sql: Sql) => Promise<store.StoredDeadLetter[]>,
  status: 'discarded' | 'expired',
  reason: string,
  signal?: AbortSignal,
): Promise<number> {
  let total = 0;
  for (let count = 1; count > 0 && !signal?.aborted; total += count) {
    count = await host.database.transaction(async (sql) => {
      const letters = await take(sql);
      for (const channelId of new Set(letters.map((letter) => letter.channelId))) {
        const own = letters.filter((letter) => letter.channelId === channelId).map(({ stamps }) => stamps);
        const settings = (host.enabledOn(channelId, 'router')?.settings ?? {}) as Partial<Settings>;
        const turns = own.map((stamps) => ({ stamps, status, reason }));
        await recordTurns(sql, channelId, settings, turns);
        await host.tellUndelivered(sql, channelId, own, { status, reason });
      }
      return letters.length;
    });
  }
  return total;
}
