import type { Connection } from '../../webhooks/formats.js';

/** The latest message that a webhook has given a number, by its sequence in the channel. */
export interface Position {
  message: number;
  /** Null once the WS-ReliableMessaging sequence has ended. */
  identifier: string | null;
  number: number;
  isAcknowledged: boolean;
}

/**
 * A position is of no use at another service. Nor is one that a restore has brought back: its next numbers have been
 * used, and the service would drop new messages as repeats.
 */
function scopeOf({ endpoint, services }: Connection): string {
  return `${services.view.state.incarnation} ${endpoint.soap?.version ?? '1.1'} ${endpoint.url}`;
}

export async function loadPosition(connection: Connection): Promise<Position | undefined> {
  const [row] = await connection.services.database.query<{ position: Position }>(
    'SELECT position FROM outbound_sequences WHERE reader_id = $1 AND scope = $2',
    [connection.lease.key, scopeOf(connection)],
  );
  return row?.position;
}

/** Fails if another gateway has taken the reader over. */
export async function savePosition(connection: Connection, position: Position): Promise<void> {
  const { lease, services } = connection;
  await services.database.query(
    `INSERT INTO outbound_sequences SELECT $1, $3, $4 FROM hold_lease('reader', $1, $2)
     ON CONFLICT (reader_id) DO UPDATE SET scope = $3, position = $4`,
    [lease.key, lease.epoch, scopeOf(connection), JSON.stringify(position)],
    'save sequence position',
  );
}
