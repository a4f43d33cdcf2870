import { onlyRow } from '../../platform/database.js';
import type { Queue } from '../amqp/topology.js';
import type { Core } from '../core.js';
import { offlineMs } from '../intake/intake.js';
import type { Lanes } from '../interceptor/lanes.js';
import { forgetQueue } from '../journal/proven-queues.js';

/** A gateway with a stale view may declare a queue again just after its deletion, so deletion is repeated this long. */
const settlingTime = `interval '1 minute'`;

/**
 * Declares the owner queues of lanes that are not running, and starts those that turn out to hold parcels. Any are left
 * behind by a gateway that ends or is without PostgreSQL, so all are inspected then, and otherwise some in turn.
 */
export function ownerQueueInspection(
  { database, rabbit }: Pick<Core, 'database' | 'rabbit'>,
  lanes: Pick<Lanes, 'ensure'>,
  perRun = 100,
): (signal: AbortSignal) => Promise<void> {
  let seenGateways: string | null | undefined;
  let lastLane: number | undefined;
  return async (signal) => {
    // The dead count too, since one may have come and gone between two runs. A silent one may still be taking sends.
    const { gateways, isAnySilent } = onlyRow(
      await database.query<{ gateways: string | null; isAnySilent: boolean | null }>(
        `SELECT string_agg(id || is_live, ' ' ORDER BY id) AS gateways,
           bool_or(NOT is_live AND seen_at > now() - interval '${offlineMs} ms' - interval '2 minutes') AS "isAnySilent"
         FROM (SELECT *, id IN (SELECT id FROM live_gateways) AS is_live FROM gateways) AS gateways`,
      ),
    );
    // Not those of ended channels, since declaring one would undo its deletion. Mailboxes' lanes never end.
    const idle = await database.query<{ lane: number }>(
      `SELECT lane FROM (SELECT lane FROM channel_heads JOIN channels ON id = channel_id WHERE ended_at IS NULL OR lane < 0
         EXCEPT SELECT key FROM leases WHERE kind = 'lane' AND gateway_id IS NOT NULL) AS idle
       ORDER BY lane <= $1, lane LIMIT $2`,
      [lastLane, gateways === seenGateways && !isAnySilent ? perRun : null],
    );
    for (const { lane } of idle) {
      if (signal.aborted) return;
      lastLane = lane;
      if ((await rabbit.declare(rabbit.topology.ownerQueue(lane))) > 0) lanes.ensure(lane);
    }
    seenGateways = gateways;
  };
}

/** Deletes the queues and exchanges of what the registry has ended. Those of the living are declared on use. */
export async function dismantle({ database, rabbit }: Core, lanes: Lanes): Promise<void> {
  const { topology } = rabbit;
  const remove = (queue: Queue): Promise<void> =>
    rabbit.deleteQueue(queue).then(() => forgetQueue(database, queue));
  const readers = await database.query<{ id: number; channelId: number }>(
    'SELECT id, channel_id AS "channelId" FROM readers WHERE ended_at IS NOT NULL AND NOT dismantled ORDER BY ended_at LIMIT 1000',
  );
  for (const { id, channelId } of readers) {
    await remove(topology.readerQueue(channelId, id));
    await database.query(
      `UPDATE readers SET dismantled = true WHERE id = $1 AND ended_at < now() - ${settlingTime}`,
      [id],
    );
  }

  // An owner queue goes last, once its interceptor has rejected what was still in it and has come to rest.
  const channels = await database.query<{ id: number; lane: number }>(
    `SELECT id, lane FROM channels JOIN channel_heads ON channel_id = id
     WHERE ended_at < now() - ${settlingTime} AND NOT dismantled
       AND NOT EXISTS (SELECT FROM leases WHERE kind = 'lane' AND leases.key = channels.id AND gateway_id IS NOT NULL)`,
  );
  for (const { id, lane } of channels) {
    if (lane === id) {
      if ((await rabbit.declare(topology.ownerQueue(lane))) > 0) {
        lanes.ensure(lane);
        continue;
      }
      await remove(topology.ownerQueue(lane));
    }
    await rabbit.deleteExchange(topology.exchange(id));
    await database.query('UPDATE channel_heads SET dismantled = true WHERE channel_id = $1', [id]);
  }
}
