import type { Identity } from '../../broker/amqp/rabbit.js';
import { diagnose, finding } from '../../broker/monitoring/diagnosis.js';
import { inspectSchema } from '../../migrations/index.js';
import { onlyRow } from '../../platform/database.js';
import type { Finding } from '../../sdk/protocol/api/diagnosis.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { withServers } from './servers.js';

const obstacles = {
  empty: 'The database is empty; the first gateway to start sets it up',
  older: 'The database is older than this program; the first gateway of this version to start migrates it',
  current: undefined,
};

export function examineServers(): Promise<Finding[]> {
  return withServers(async ({ settings, database, connect }) => {
    const obstacle = await inspectSchema(settings.databaseUrl).then((schema) => obstacles[schema], messageOf);
    if (obstacle) return [finding('postgresql', 'problem', obstacle)];
    const identity = onlyRow(
      await database.query<Identity>('SELECT installation, incarnation FROM registry'),
    );
    return diagnose(database, connect(identity));
  });
}
