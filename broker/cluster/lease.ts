import type { Sql } from '../../platform/database.js';
import type { GatewayAddress } from './presence.js';

/** The right of one gateway to work on one thing. Every commit checks the epoch, which fences a frozen holder. */
export interface Lease {
  kind: 'lane' | 'reader' | 'upkeep' | 'feed';
  key: number;
  epoch: number;
}

/** Takes, for a live gateway, a lease that is free, its own or a dead gateway's. Otherwise returns its holder, if there still is one. */
export async function acquire(
  sql: Sql,
  kind: Lease['kind'],
  key: number,
  gatewayId: string,
): Promise<Lease | GatewayAddress | undefined> {
  const holder = await holderOf(sql, kind, key);
  if (holder && holder.id !== gatewayId) return holder;
  const [lease] = await sql.query<Lease>(
    `INSERT INTO leases SELECT $1, $2, id, 1 FROM live_gateways WHERE id = $3
     ON CONFLICT (kind, key) DO UPDATE SET gateway_id = $3, epoch = leases.epoch + 1
     WHERE NOT EXISTS (SELECT FROM live_gateways WHERE id = leases.gateway_id AND id <> $3)
     RETURNING kind, key, epoch`,
    [kind, key, gatewayId],
  );
  return lease;
}

export async function holderOf(
  sql: Sql,
  kind: Lease['kind'],
  key: number,
): Promise<GatewayAddress | undefined> {
  const [holder] = await sql.query<GatewayAddress>(
    'SELECT id, address FROM leases JOIN live_gateways ON id = gateway_id WHERE kind = $1 AND key = $2',
    [kind, key],
  );
  return holder;
}

export async function release(sql: Sql, { kind, key, epoch }: Lease): Promise<void> {
  await sql.query('UPDATE leases SET gateway_id = NULL WHERE kind = $1 AND key = $2 AND epoch = $3', [
    kind,
    key,
    epoch,
  ]);
}

export async function heldKeys(sql: Sql, kind: Lease['kind'], gatewayId: string): Promise<Set<number>> {
  const rows = await sql.query<{ key: number }>(
    'SELECT key FROM leases WHERE kind = $1 AND gateway_id = $2',
    [kind, gatewayId],
  );
  return new Set(rows.map(({ key }) => key));
}
