import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { indexJournal } from '../../broker/overview/search-indexing.js';
import { BacklogSurvey } from '../../broker/upkeep/backlog-survey.js';
import type { Servers } from '../../cli/launcher/index.js';
import { loopback } from '../../cli/launcher/ports.js';
import { Database } from '../../platform/database.js';
import type { FoundMessages } from '../../sdk/protocol/api/overview.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { pause } from '../../sdk/protocol/waiting.js';
import { median } from '../comparison.js';
import type { Installation } from '../installation.js';
import { callsOf } from './calls.js';
import { commands, processOf } from './commands.js';
import { membersPerChannel, populate } from './population.js';
import { probes, requireProbeForEachRoute } from './probes.js';
import { makeSpecimens, registerMembers } from './specimens.js';
import { callerAt, type Stage, type Work } from './stage.js';
import { addTraffic, messagesPerChannel, recordsPerChannel } from './traffic.js';

interface Options {
  rounds: number;
  /** Only the paths and commands that include this. */
  only: string;
}

type Timing = Work & { ms: number };

const [few, many] = [100, 1000];
const number = (value: number): string => value.toLocaleString('en');

/** Times every list and search, and the common commands, before and after the data has grown tenfold. */
export async function measureLists(
  installation: Installation,
  servers: Pick<Servers, 'databaseUrl'>,
  options: Options,
): Promise<void> {
  const { url } = installation.gateway;
  await requireProbeForEachRoute(url);
  const members = await registerMembers(installation);
  const database = new Database(servers.databaseUrl, 1, { query_timeout: 0 });
  const stage = { url, database, members, call: callerAt(installation) };
  const endpoint = createServer((_request, response) => response.writeHead(204).end()).listen(0, loopback);
  try {
    await once(endpoint, 'listening');
    await makeSpecimens(stage, `http://${loopback}:${(endpoint.address() as AddressInfo).port}`);
    await grow(stage, [1, few]);
    // Or the compiler's warming up would count in favour of the larger size.
    await timeAll(stage, { ...options, rounds: 1 });
    const before = await timeAll(stage, options);
    await grow(stage, [few + 1, many]);
    printTable(before, await timeAll(stage, options));
  } finally {
    endpoint.close().closeAllConnections();
    await Promise.all([database.close(), ...Object.values(members).map((member) => member.close())]);
  }
}

/** Ends when the chores and PostgreSQL's vacuum have caught up, as they would have while the data came in. */
async function grow(stage: Stage, channels: Range): Promise<void> {
  const { database } = stage;
  await populate(stage, channels);
  await addTraffic(stage, channels);
  await indexJournal(database, Infinity);
  await new BacklogSurvey(database).run();
  const undone = 'SELECT FROM audit_inbox UNION ALL SELECT FROM tracking_runs WHERE NOT is_indexed LIMIT 1';
  while ((await database.query(undone)).length > 0) await pause(100);
  await database.query('VACUUM ANALYZE');
}

async function timeAll(stage: Stage, { rounds, only }: Options): Promise<Timing[]> {
  const id = await findEarlyMessage(stage);
  const works: Work[] = [];
  for (const probe of probes) if (probe[1].includes(only)) works.push(...(await callsOf(stage, probe, id)));
  for (const command of commands)
    if (`quayside ${command[1]}`.includes(only)) works.push(await processOf(stage, command, id));

  // Round after round, so that a busy moment of the machine does not fall on all the runs of one.
  const entrants = works.map((work) => ({ work, times: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { work, times } of entrants) {
      for (let run = 0; run < work.runsPerRound; run++) {
        const start = performance.now();
        await work.run();
        times.push(performance.now() - start);
      }
    }
  }
  return entrants.map(({ work, times }) => ({ ...work, ms: median(times) }));
}

async function findEarlyMessage(stage: Stage): Promise<string> {
  const query = { correlationId: 'file-7' };
  const response = await stage.call('sender', { method: 'GET', path: '/v1/tracking/messages', query });
  const [message] = ((await response.json()) as FoundMessages).items;
  if (!message) throw new Error('The archive lacks a message that it was sent');
  return message.id;
}

function printTable(before: Timing[], after: Timing[]): void {
  console.log(
    `Medians. The larger size has ${number(many)} channels, ${number(many * membersPerChannel)} members, ` +
      `${number(many * messagesPerChannel)} journal entries, and ${number(many * recordsPerChannel)} rows ` +
      'in each of the long lists. A ratio above 2 is in bold.\n',
  );
  console.log('| call | as | a tenth | all | ratio |\n| --- | --- | --- | --- | --- |');
  for (const [index, { title, caller, ms }] of after.entries()) {
    const earlierMs = before[index]?.ms ?? Number.NaN;
    const ratio = `${(ms / earlierMs).toFixed(1)}×`;
    const figures = [
      `${earlierMs.toFixed(1)} ms`,
      `${ms.toFixed(1)} ms`,
      ms > 2 * earlierMs ? `**${ratio}**` : ratio,
    ];
    console.log(`| ${[title, caller, ...figures].join(' | ')} |`);
  }
}
