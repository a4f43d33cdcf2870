/* The registry's growth. Copies have ids that follow from their numbers, so that they can name each other. */
import type { Range } from '../../sdk/protocol/ranges.js';
import { channelId, copy, each, memberId, type Stage } from './stage.js';

export const membersPerChannel = 10;

/** The ids of the copies with a number, in SQL. */
export const agency = (number: string): string => `1000 + ${number}`;
export const topic = (number: string): string => `1000 + ${number}`;
export const mailbox = (number: string): string => `100000 + ${number}`;
const alliance = '100000 + n';

/** The reader of a channel's copy that is behind. */
export const laggard = (number: string): string => `1000 + ${number}`;

const version = '(SELECT version + 1 FROM registry)';
const named = (stem: string): Record<string, string> => ({ name: `'${stem}-' || n`, key: `'${stem}-' || n` });

export async function populate(stage: Stage, channels: Range): Promise<void> {
  const members = each(membersPerChannel, channels);
  await addMembers(stage, members);
  await addChannels(stage, channels);
  await subscribe(stage, channels, { id: laggard('n'), channel: topic('n'), member: memberId('reader') });
  await subscribe(stage, members, { id: '100000 + n', channel: mailbox('n'), member: agency('n') });
  await subscribe(stage, members, { id: '200000 + n', channel: channelId('bulletin'), member: agency('n') });
  const ownTopic = topic(`(n - 1) / ${membersPerChannel} + 1`);
  await subscribe(stage, members, { id: '300000 + n', channel: ownTopic, member: agency('n') });
  await addBelongings(stage, channels);
  await copy(stage, 'requests', each(20, channels), {
    requester_id: agency('(n + 1) / 2'),
    channel_id: `CASE WHEN n % 5 = 0 THEN ${channelId('bulletin')} ELSE ${topic('(n + 19) / 20')} END`,
    status: `CASE WHEN n % 10 = 0 THEN 'pending' ELSE 'approved' END`,
  });
  await stage.database.query('UPDATE registry SET version = version + 1');
}

async function addMembers(stage: Stage, members: Range): Promise<void> {
  await copy(stage, `members WHERE key = 'sender'`, members, {
    id: agency('n'),
    ...named('agency'),
    version,
  });
  await copy(stage, `channels WHERE key = '@sender'`, members, {
    id: mailbox('n'),
    ...named('@agency'),
    owner_id: agency('n'),
    version,
  });
  await copy(stage, `channel_heads WHERE channel_id = ${channelId('@sender')}`, members, {
    channel_id: mailbox('n'),
    last_sequence: '0',
    confirmed_through: '0',
  });
  await copy(stage, 'credentials', members, {
    member_id: agency('n'),
    lookup: 'md5(n::text)',
    version,
  });
}

/** They keep the specimen's lane, so that RabbitMQ needs no queues for them. */
async function addChannels(stage: Stage, channels: Range): Promise<void> {
  const ofSpecimen = `WHERE channel_id = ${channelId('topic')}`;
  await copy(stage, `channels WHERE key = 'topic'`, channels, {
    id: topic('n'),
    ...named('topic'),
    owner_id: agency('n'),
    version,
  });
  await copy(stage, `channel_heads ${ofSpecimen}`, channels, { channel_id: topic('n') });
  await copy(stage, `enabled_extensions ${ofSpecimen}`, channels, { channel_id: topic('n'), version });
}

async function subscribe(
  stage: Stage,
  numbers: Range,
  { id, channel, member }: { id: string; channel: string; member: string },
): Promise<void> {
  const specimen = `WHERE channel_id = ${channelId('topic')} AND member_id = ${memberId('reader')}`;
  const parties = { channel_id: channel, member_id: member };
  await copy(stage, `readers ${specimen}`, numbers, { id, ...parties });
  await copy(stage, `subscriptions ${specimen}`, numbers, { reader_id: id, ...parties, version });
}

async function addBelongings(stage: Stage, channels: Range): Promise<void> {
  await copy(stage, `members WHERE key = 'league'`, channels, { id: alliance, ...named('league'), version });
  await copy(stage, 'alliances', channels, { member_id: alliance });
  await copy(stage, 'allies', channels, { alliance_id: alliance });
  await copy(stage, 'resources', channels, { id: '1000 + n', ...named('schema') });
  await copy(stage, 'resource_versions', channels, { resource_id: '1000 + n' });
  await copy(stage, 'polled_feeds', channels, { channel_id: topic('n'), due_at: `now() + interval '1 day'` });
  await copy(stage, 'audit_trails', channels, { id: topic('n'), last_position: '0' });
}
