/* The growth of all that messages leave behind. Like those of HTTP senders, each has a journal entry of its own. */
import { noticeSender } from '../../sdk/protocol/notices.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { agency, laggard, mailbox, membersPerChannel, topic } from './population.js';
import { channelId, copy, each, memberId, type Stage } from './stage.js';

export const messagesPerChannel = 500;
/** Of each other kind: so many for each channel that there is, but nearly all in one place. */
export const recordsPerChannel = 20;
/** The last ten minutes have this many messages at any size. All others are older. */
const recentMessages = 2000;
const age = `interval '30 minutes'`;
const earlier = `now() - ${age}`;
const senders = 50;

const stream = (stem: string): string => `left(md5('${stem}' || n), 22)`;

export async function addTraffic(stage: Stage, channels: Range): Promise<void> {
  const records = each(recordsPerChannel, channels);
  await sendToArchive(stage, records);
  await stage.database.query(
    `UPDATE journal SET recorded_at = recorded_at - ${age} WHERE recorded_at > now() - interval '20 minutes'`,
  );
  await addNotices(stage, each(membersPerChannel, channels));
  await addMessages(stage, channels);
  await addWaiting(stage, records);
  await addRoutings(stage, channels, records);
  await addAttempts(stage, each(10, channels));
  await addTransactions(stage, records);
  await addActions(stage, records);
}

/** These are sent in earnest, since their records are chained and refer to each other. */
async function sendToArchive(stage: Stage, [first, last]: Range): Promise<void> {
  const { key } = await stage.members.sender.credentials.issueKey('sender', { name: `from ${first}` });
  let next = first;
  const sending = Array.from({ length: senders }, async () => {
    while (next <= last) {
      const response = await fetch(`${stage.url}/v1/channels/archive/messages`, {
        method: 'POST',
        headers: {
          authorization: `Bearer ${key}`,
          'quayside-type': 'application',
          'quayside-correlation-id': `file-${next++}`,
        },
        body: 'An application for a licence',
      });
      const answer = await response.text();
      if (!response.ok) throw new Error(`A message was refused: ${answer}`);
    }
  });
  await Promise.all(sending);
}

function publish(
  stage: Stage,
  numbers: Range,
  sequence: string,
  changes: Record<string, string>,
): Promise<void> {
  return copy(stage, `journal WHERE channel_id = ${channelId('failing')}`, numbers, {
    sequence,
    outcome: `json_build_object('count', 1, 'status', 'published', 'sequence', ${sequence})`,
    parcel: 'NULL',
    recorded_at: earlier,
    ...changes,
  });
}

/** Each member has one that it has not read, as most do. */
async function addNotices(stage: Stage, members: Range): Promise<void> {
  const changes = { channel_id: mailbox('n'), sender_id: memberId(noticeSender), stream: stream('notice') };
  await publish(stage, members, '1', changes);
  await stage.database.query(
    `UPDATE channel_heads SET last_sequence = 1, confirmed_through = 1
     FROM generate_series($1::integer, $2) AS n WHERE channel_id = ${mailbox('n')}`,
    [...members],
  );
}

/** The new channels take turns. One reader of each is left twenty messages behind. */
async function addMessages(stage: Stage, channels: Range): Promise<void> {
  const [first, last] = each(messagesPerChannel, channels);
  const count = channels[1] - channels[0] + 1;
  const number = `${channels[0]} + n % ${count}`;
  await publish(stage, [first, last], `(n - ${first}) / ${count} + 1`, {
    channel_id: topic(number),
    sender_id: agency(number),
    stream: stream('message'),
    headers: `json_build_array(headers::jsonb->0 || jsonb_build_object('type', 'kind-' || n % 7, 'correlationId', 'case-' || n))`,
    recorded_at: `CASE WHEN n > ${last - recentMessages} THEN now() ELSE ${earlier} END`,
  });
  await stage.database.query(
    `WITH numbers AS (SELECT generate_series($1::integer, $2) AS n),
     heads AS (
       UPDATE channel_heads SET last_sequence = $3, confirmed_through = $3 FROM numbers WHERE channel_id = ${topic('n')})
     UPDATE readers SET handed_through = $3, settled_through = $3 - CASE WHEN id = ${laggard('n')} THEN 20 ELSE 0 END
     FROM numbers WHERE channel_id = ${topic('n')}`,
    [...channels, messagesPerChannel],
  );
}

/** One in twenty goes to the new channels instead, so that PostgreSQL's statistics do not see one value alone. */
function spread(column: string, idOf: (channel: string) => string): Record<string, string> {
  return {
    [column]: `CASE WHEN n % ${recordsPerChannel} = 0 THEN ${idOf(`n / ${recordsPerChannel}`)} ELSE ${column} END`,
  };
}

async function addWaiting(stage: Stage, records: Range): Promise<void> {
  await copy(stage, `pending WHERE channel_id = ${channelId('moderated')}`, records, {
    ...spread('channel_id', topic),
    stream: stream('held'),
    message_id: `${stream('held')} || '.0'`,
  });
  await copy(stage, 'non_deliveries ORDER BY position', records, {
    ...spread('reader_id', laggard),
    sequence: '1 + n',
    message_id: `${stream('dead')} || '.0'`,
  });
}

async function addRoutings(stage: Stage, services: Range, records: Range): Promise<void> {
  const id = `${stream('routed')} || '.0'`;
  await copy(stage, `extension_state WHERE key = 'service:reader:'`, services, {
    key: `'service:agency-' || n || ':'`,
    json: `replace(json, '"reader"', '"agency-' || n || '"')`,
  });
  await copy(stage, `routings WHERE status = 'routed'`, records, {
    message_id: id,
    correlation_id: `'claim-' || n`,
  });
  await copy(stage, 'router_dead_letters ORDER BY position', records, {
    ...spread('channel_id', topic),
    message_id: id,
  });
}

/** A webhook keeps its last 10,000. */
async function addAttempts(stage: Stage, attempts: Range): Promise<void> {
  for (const source of ['pushed', '@reader']) {
    const ofSource = `reader_id IN (SELECT id FROM readers WHERE channel_id = ${channelId(source)})`;
    await copy(stage, `webhook_attempts WHERE ${ofSource}`, attempts, {
      number: '100 + n',
      message_ids: `ARRAY[${stream('pushed')} || '.0']`,
    });
  }
}

/** One in twenty is still open. */
async function addTransactions(stage: Stage, records: Range): Promise<void> {
  const id = `'t' || ${stream('transaction')}`;
  const unlessOpen = (value: string): string => `CASE WHEN n % 20 > 0 THEN ${value} END`;
  await copy(stage, 'transactions ORDER BY position', records, {
    id,
    outcome: unlessOpen(`'committed'`),
    decided_at: unlessOpen('now()'),
    finished_at: unlessOpen('now()'),
  });
  await copy(stage, 'transaction_participants', records, { transaction_id: id });
}

/** The gateway chains them, as it does its own. */
async function addActions(stage: Stage, records: Range): Promise<void> {
  await stage.database.query(
    `INSERT INTO audit_inbox (trail_id, event)
     SELECT 0, record::jsonb - 'position' - 'at' || jsonb_build_object('member', 'agency-' || n / 2)
     FROM (SELECT record FROM audit_records WHERE trail_id = 0 AND record::json->>'action' = 'createChannel' LIMIT 1)
       AS specimen, generate_series($1::integer, $2) AS n`,
    [...records],
  );
}
