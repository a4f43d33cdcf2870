import { forbidden, requireOneOf } from '../../../admin-service/registry/rights.js';
import { mayQuoteBody } from '../../../extensions/audit/reasons.js';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { Input, Reason } from '../../../sdk/protocol/api/common.js';
import { Tracking, WaitSeconds } from '../../../sdk/protocol/api/messages.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import type { Core } from '../../core.js';
import { withdrawFromHistory } from '../../history/withdrawal.js';
import { decideHeld } from '../../journal/held.js';
import { findMessage, type Found } from '../../journal/lookup.js';
import { readersOf, standing, track } from '../../journal/tracking.js';
import { poll } from '../../transactions/polling.js';
import type { DoorServices } from '../services.js';

export async function requireMessage({ database, view }: Core, id: string): Promise<Found> {
  const found = await findMessage(database, id);
  if (!found) {
    const detail = `There is no verdict on a message ${JSON.stringify(id)}; for one that is queued, ask with waitSeconds`;
    throw new QuaysideError('not_found', detail);
  }
  await view.catchUp();
  return found;
}

/** Returns once the message is in the journal and no longer held, or the time is up. */
export async function awaitVerdict(
  { database }: Core,
  id: string,
  waitMs: number,
  signal?: AbortSignal,
): Promise<void> {
  const isDecided = (found?: Found): boolean => found !== undefined && found.entry.status !== 'held';
  await poll(() => findMessage(database, id), isDecided, waitMs, signal);
}

export function trackingRoutes(services: DoorServices): Route[] {
  const { database, deliveries, view } = services;

  async function withdraw(caller: Caller, id: string, reason: string): Promise<void> {
    const { entry } = await requireMessage(services, id);
    if (entry.senderId !== caller.id) throw forbidden('Only its sender can withdraw a message');
    if (entry.status === 'held' || entry.status === 'scheduled') {
      const ending = { status: 'withdrawn', by: 'sender', reason } as const;
      await decideHeld(services, view.channel(entry.channelId), { ids: [id], evenApproved: true }, ending);
      // If it was approved just now, it is about to be published, and is withdrawn from its readers instead.
      await awaitVerdict(services, id, 5000);
    }
    const found = await requireMessage(services, id);
    await withdrawFromHistory(services, found, reason);
    for (const reader of await readersOf(database, found)) {
      if (standing(reader).status !== 'pending') continue;
      const range = [reader.sequence, reader.sequence] as const;
      await deliveries.counters.call(reader.readerId, 'end', {
        range,
        fate: { status: 'withdrawn', reason },
      });
    }
  }

  return [
    route(
      {
        method: 'get',
        path: '/v1/messages/{id}',
        operationId: 'trackMessage',
        summary: 'Show where a message is, for each recipient (sender, owner or administrator)',
        access: 'member',
        query: Input({ waitSeconds: WaitSeconds }),
        responses: { 200: Tracking },
      },
      async ({ caller, params: { id }, query, signal }) => {
        if (query.waitSeconds) await awaitVerdict(services, id, query.waitSeconds * 1000, signal());
        const found = await requireMessage(services, id);
        const { senderId, channelId, outcome } = found.entry;
        const concerned = [senderId, view.channel(channelId).ownerId];
        requireOneOf(caller, concerned, 'the sender, the owner');
        const tracking = await track(services, id, found);
        const isConfidential = outcome.status === 'rejected' && mayQuoteBody(outcome.problem.rejectedBy);
        if (isConfidential && !concerned.includes(caller.id)) delete tracking.reason;
        return { status: 200, body: tracking };
      },
    ),
    route(
      {
        method: 'post',
        path: '/v1/messages/{id}/withdraw',
        operationId: 'withdrawMessage',
        summary: 'Withdraw a message from everyone who has not had it; the answer shows who has',
        access: 'member',
        body: Reason,
        responses: { 200: Tracking },
      },
      async ({ caller, params: { id }, body }) => {
        await withdraw(caller, id, body.reason ?? 'The sender withdrew the message');
        return { status: 200, body: await track(services, id, await requireMessage(services, id)) };
      },
    ),
  ];
}
