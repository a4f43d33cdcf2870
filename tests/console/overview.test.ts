import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { backlogsSource, BacklogSurvey } from '../../broker/upkeep/backlog-survey.js';
import { Database, type Sql } from '../../platform/database.js';
import type { Gateway } from '../../sdk/index.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import { HttpClient } from '../http/client.js';
import { password, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';

const system = useSystem();
let owner: Gateway, sender: Gateway, reader: Gateway, stranger: Gateway;

async function get({ member }: Gateway, path: string) {
  const basic = Buffer.from(`${member}:${password}`).toString('base64');
  return (await new HttpClient(system.url, `Basic ${basic}`).call('GET', path)).json;
}

async function follow(caller: Gateway, path: string) {
  const items = [];
  for (let after = ''; ;) {
    const page = await get(caller, path + after);
    items.push(...page.items);
    if (page.next === null) return items;
    after = `&after=${page.next}`;
  }
}

const found = async (caller: Gateway, query: string) =>
  (await follow(caller, `/v1/messages?${query}`)).map(({ correlationId }) => correlationId);

async function open(name: string, settings = {}, terms = {}) {
  await owner.channels.create({ name, moderation: 'none', ...settings });
  await owner.subscriptions.set(name, sender.member, { right: 'write' });
  await owner.subscriptions.set(name, reader.member, { right: 'read', ...terms });
}

beforeAll(async () => {
  [owner, sender, reader, stranger] = await Promise.all(
    ['owner', 'sender', 'reader', 'stranger'].map((name) => system.member(name)),
  );
});

describe('a search, with no extension enabled,', () => {
  test('pages through messages that travelled together, newest first, by any criterion', async () => {
    await open('search');
    const ids = Array.from({ length: 30 }, (_, index) => `"Évora" \\ ${index}`);
    await Promise.all(
      ids.map((correlationId, index) =>
        sender.send('search', 'x', { correlationId, type: index % 2 ? 'odd' : 'even' }),
      ),
    );
    const [{ now }] = await system.query("SELECT date_trunc('milliseconds', now()) + interval '1 ms' AS now");
    await owner.send('search', 'x', { correlationId: 'later', headers: { type: 'odd' } });

    expect(await found(owner, 'channel=search&limit=7')).toEqual(['later', ...ids.toReversed()]);
    expect(await found(owner, 'type=odd&limit=4')).toEqual(ids.filter((_, index) => index % 2).reverse());
    expect(await found(owner, `correlationId=${encodeURIComponent(ids[1])}`)).toEqual([ids[1]]);
    expect(await found(reader, `sender=${owner.member}`)).toEqual(['later']);
    expect(await found(owner, `since=${now.toISOString()}`)).toEqual(['later']);
    expect(await found(owner, `until=${now.toISOString()}`)).toEqual(ids.toReversed());
    expect(await get(owner, '/v1/messages?since=yesterday')).toMatchObject({ code: 'invalid_request' });
  });

  test('shows a message once, as it stands now, and only to those who may know of it', async () => {
    await open('secret', { moderation: 'owner' });
    const { id } = await sender.send('secret', 'x', { correlationId: 'approved' });
    await sender.send('secret', 'x', { correlationId: 'held' });
    await owner.subscriptions.set('secret', owner.member, { right: 'read' });
    await owner.held.approve('secret', id);

    for (const caller of [owner, sender, system.admin]) {
      expect(await follow(caller, '/v1/messages?channel=secret&limit=1')).toMatchObject([
        { status: 'held', recipients: [] },
        { id, status: 'published', recipients: [{ status: 'pending', count: 2 }] },
      ]);
    }
    expect(await follow(reader, '/v1/messages?channel=secret')).toMatchObject([
      { id, recipients: [{ count: 1 }] },
    ]);
    expect(await found(stranger, 'limit=1')).toEqual([]);

    await open('limited', {}, { imposedFilter: { types: ['public'] } });
    await sender.send('limited', 'x', { correlationId: 'hidden', type: 'private' });
    expect(await found(reader, 'correlationId=hidden')).toEqual([]);
  });

  test('reaches a message behind many others', async () => {
    await open('far');
    await sender.send('far', 'x', { correlationId: 'old' });
    await system.query("SELECT setval('journal_position_seq', nextval('journal_position_seq') + 23456)");
    await sender.send('far', 'x', { correlationId: 'new' });
    expect(await found(owner, 'channel=far')).toEqual(['new', 'old']);
  });
});

test('attention is for the owner, the subscriber and administrators, as is a timeline of what failed', async () => {
  await open('trouble', { stallAfterSeconds: 1 }, { maxAttempts: 1 });
  const { id } = await sender.send('trouble', 'x');
  const receiver = await reader.receive('trouble', () => Promise.reject(new Error('Disk full')), {
    onError() {},
  });
  await eventually(async () =>
    expect((await get(owner, '/v1/overview/attention')).deadLetters.total).toBe(1),
  );
  await receiver.close();
  await sender.send('trouble', 'x');

  const concern = { channel: 'trouble', member: reader.member };
  for (const caller of [owner, reader, system.admin]) {
    await eventually(async () =>
      expect(await get(caller, '/v1/overview/attention')).toMatchObject({
        deadLetters: { total: 1, items: [{ ...concern, count: 1 }] },
        stalled: { total: 1, items: [concern] },
      }),
    );
    const [{ recipients, events }] = (await get(caller, `/v1/messages/${id}/timeline`)).messages;
    expect(events.map(({ event }: { event: string }) => event)).toEqual([
      'sent',
      'published',
      'dead-lettered',
    ]);
    expect(recipients[0].attempts).toBe(1);
    expect(recipients[0].error).toEqual(caller === reader ? expect.stringContaining('Disk full') : undefined);
  }
  const nothing = { total: 0, items: [] };
  for (const caller of [sender, stranger])
    expect(await get(caller, '/v1/overview/attention')).toMatchObject({
      held: nothing,
      deadLetters: nothing,
      backlogs: nothing,
    });
});

describe('the survey of backlogs', () => {
  const surveyed = async (sql: Sql, channel: string) => {
    const rows = await sql.query<{ is_stalled: boolean; is_notable: boolean }>(
      `SELECT * FROM ${await backlogsSource(sql)} JOIN channels ON id = channel_id WHERE name = $1`,
      [channel],
    );
    return rows.map((row) => (row.is_stalled ? 'stalled' : row.is_notable ? 'waiting' : 'notices'));
  };
  let database: Database;
  let survey: BacklogSurvey;
  const surveyAgain = (channel: string) => survey.run().then(() => surveyed(database, channel));
  beforeAll(() => {
    database = new Database(system.environment.QUAYSIDE_DATABASE_URL, 1);
    survey = new BacklogSurvey(database);
  });
  afterAll(() => database.close());

  test('follows new messages, a changed stall time and the end of a subscription', async () => {
    await open('surveyed');
    expect(await surveyAgain('surveyed')).toEqual([]);
    await sender.send('surveyed', 'x');
    await system.query(
      `UPDATE journal SET recorded_at = recorded_at - interval '5 s' FROM channels WHERE id = channel_id AND name = 'surveyed'`,
    );
    expect(await surveyAgain('surveyed')).toEqual(['waiting']);
    await owner.channels.update('surveyed', { stallAfterSeconds: 4 });
    expect(await surveyAgain('surveyed')).toEqual(['stalled']);
    await owner.subscriptions.remove('surveyed', reader.member, { force: true });
    expect(await surveyAgain('surveyed')).toEqual([]);
  });

  test("notices a member's mail behind the gateway's notices", async () => {
    const addressee = await system.member('addressee');
    const { member } = addressee;
    await addressee.channels.create({ name: 'announced', allowUnread: true });
    await addressee.subscriptions.set('announced', sender.member, { right: 'write' });
    expect(await sender.send('announced', 'x')).toMatchObject({ status: 'held' });
    await eventually(async () => expect(await surveyAgain(`@${member}`)).toEqual(['notices']));
    await sender.send({ member }, 'x');
    expect(await surveyAgain(`@${member}`)).toEqual(['waiting']);
  });

  test('is passed over once it is old', async () => {
    await open('unsurveyed');
    await sender.send('unsurveyed', 'x');
    await database.transaction(async (sql) => {
      await sql.query("UPDATE backlog_survey SET at = now() - interval '6 s'");
      await sql.query("DELETE FROM backlogs USING channels WHERE id = channel_id AND name = 'unsurveyed'");
      expect(await surveyed(sql, 'unsurveyed')).toEqual(['waiting']);
      await sql.query('UPDATE backlog_survey SET at = now()');
      expect(await surveyed(sql, 'unsurveyed')).toEqual([]);
    });
  });
});

test("rates count the verdicts on one's own messages and channels", async () => {
  const counted = await system.member('counted');
  await counted.channels.create({ name: 'counted', allowUnread: true });
  await counted.subscriptions.set('counted', sender.member, { right: 'write' });
  await Promise.all([1, 2, 3].map(() => counted.send('counted', 'x')));
  await sender.send('counted', 'x');
  // A step is shown only once it is over.
  await system.query("UPDATE journal SET recorded_at = recorded_at - interval '6 s'");
  async function sums(caller: Gateway) {
    const { steps } = await get(caller, '/v1/overview/rates?seconds=300');
    expect(steps).toHaveLength(60);
    return ['published', 'held'].map((status) =>
      steps.reduce((sum: number, step: Record<string, number>) => sum + step[status], 0),
    );
  }
  expect(await sums(counted)).toEqual([3, 1]);
  expect(await sums(stranger)).toEqual([0, 0]);
});

test('flows tell a subscriber only of itself and the owner', async () => {
  await open('drawn');
  await open('copied');
  await owner.extensions.enable('drawn', 'composition', { to: ['copied'] });
  const flows = async (caller: Gateway, query = '') =>
    (await get(caller, `/v1/overview/flows?channel=drawn${query}`)).items;
  const [whole] = await flows(system.admin);
  expect(whole.senders.members.sort()).toEqual([owner.member, sender.member]);
  expect(whole.copies).toEqual([{ from: 'drawn', to: 'copied', extension: 'composition' }]);
  expect(await flows(reader)).toMatchObject([
    { senders: { members: [owner.member] }, readers: { total: 1 }, copies: [] },
  ]);
  expect(await flows(reader, `&member=${sender.member}`)).toEqual([]);
  expect(await flows(stranger)).toEqual([]);

  await owner.subscriptions.set('drawn', stranger.member, { right: 'write' });
  const [grown] = await flows(system.admin, `&member=${stranger.member}`);
  expect(grown.senders).toEqual({ total: 3, members: [stranger.member, owner.member, sender.member] });
  await owner.subscriptions.remove('drawn', stranger.member);

  const composed = async (caller: Gateway) => (await get(caller, '/v1/channels?extension=composition')).items;
  expect(await composed(owner)).toMatchObject([{ name: 'drawn' }]);
  expect(await composed(reader)).toEqual([]);
});

test('administrative actions can be paged newest first', async () => {
  const path = '/v1/audit/actions?action=createChannel&limit=3';
  const oldestFirst = await follow(system.admin, path);
  expect(oldestFirst.length).toBeGreaterThan(3);
  expect(await follow(system.admin, `${path}&newestFirst=true`)).toEqual(oldestFirst.reverse());
});

// These come last, since they make the whole journal look old.
describe('the index for searches', () => {
  const termsOfOneId = "journal_terms WHERE hash = hashtextextended('correlation in indexed', 0)";
  const leaveGap = () =>
    system.query("SELECT setval('journal_position_seq', nextval('journal_position_seq') + 1000)");
  const count = async (rows: string) => Number((await system.query(`SELECT count(*) FROM ${rows}`))[0].count);

  test('changes no result, whoever searches and by whatever', async () => {
    await open('indexed');
    await open('elsewhere');
    for (const channel of ['indexed', 'elsewhere', 'indexed']) {
      await sender.send(channel, 'x', { correlationId: '"Évora" \\ 1', type: 'first' });
      await owner.send(channel, 'x', { correlationId: `in ${channel}`, type: 'second' });
      await leaveGap();
    }
    await sender.send('indexed', 'x', { correlationId: 'in indexed', type: 'first' });
    await owner.subscriptions.remove('elsewhere', reader.member, { force: true });
    await owner.subscriptions.remove('elsewhere', sender.member);
    const queries = [
      ...[
        '',
        'channel=indexed',
        'channel=elsewhere',
        'type=first',
        'type=second&channel=indexed',
        'type=absent',
      ],
      ...['"Évora" \\ 1', 'in indexed', 'in elsewhere'].map(
        (id) => `correlationId=${encodeURIComponent(id)}`,
      ),
      ...[owner, sender].map(({ member }) => `sender=${member}`),
    ];
    const searchAll = () =>
      Promise.all(
        [system.admin, owner, sender, reader, stranger].flatMap((caller) =>
          queries.map((query) => found(caller, `${query}&limit=${query.includes('in') ? 1 : 100}`)),
        ),
      );
    const before = await searchAll();
    expect(await count(termsOfOneId)).toBe(0);

    await system.query("UPDATE journal SET recorded_at = recorded_at - interval '2 minutes'");
    await eventually(async () => expect(await count(termsOfOneId)).toBe(2));

    expect(await searchAll()).toEqual(before);
    expect(await found(reader, 'correlationId=in+indexed')).toHaveLength(3);
  });

  test('gives the same rates as the journal itself, also where a stretch lacks its sums', async () => {
    const published = async () => {
      const { steps } = await get(system.admin, '/v1/overview/rates?seconds=3600');
      return steps.reduce((sum: number, step: { published: number }) => sum + step.published, 0);
    };
    const [{ sum }] =
      await system.query(`SELECT sum(count)::integer FROM journal JOIN members ON id = sender_id
      WHERE status = 'published' AND key <> '${noticeSender}' AND recorded_at > now() - interval '1 hour'`);
    expect(await count("journal_stretches WHERE verdicts <> '[]'")).toBeGreaterThan(0);
    expect(await published()).toBe(sum);

    await system.query(
      'UPDATE journal_stretches SET verdicts = NULL WHERE first = (SELECT max(first) FROM journal_stretches)',
    );
    expect(await published()).toBe(sum);
  });

  test('spares a search the stretches that it has no term for', async () => {
    await system.query(`DELETE FROM ${termsOfOneId}`);

    expect(await found(reader, 'correlationId=in+indexed')).toHaveLength(1);
  });

  test('forgets what the journal has forgotten, and keeps the rest', async () => {
    const [, { first, last }] = await system.query('SELECT * FROM journal_stretches ORDER BY first DESC');
    await system.query('DELETE FROM journal WHERE position BETWEEN $1 AND $2', [first, last]);
    await system.query('UPDATE journal_stretches SET review_at = now()');

    await eventually(async () => expect(await count('journal_stretches WHERE review_at <= now()')).toBe(0));

    expect(await count(`journal_stretches WHERE first = ${first}`)).toBe(0);
    expect(await count(`journal_terms WHERE stretch = ${first}`)).toBe(0);
    expect(await found(reader, 'correlationId=in+indexed')).toHaveLength(3);
  });
});
