import type { ConnectionPool } from './connections.js';
import type { Line } from './line.js';

export async function withLine<Result>(
  pool: ConnectionPool,
  work: (line: Line) => Promise<Result>,
): Promise<Result> {
  const line = await pool.open();
  try {
    return await work(line);
  } finally {
    line.end();
  }
}
