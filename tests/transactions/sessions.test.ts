import { beforeAll, describe, expect, jest, test } from '@jest/globals';
import pg from 'pg';
import { pendingTopic } from '../../broker/journal/pending.js';
import { type Gateway, type Message, transactionLimits } from '../../sdk/index.js';
import { useKeyedMembers } from '../extensions/keys-support.js';
import type { HttpClient } from '../http/client.js';
import { collect, gate, numbers, untilEqual } from '../sdk/scene.js';
import { unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';

// A test shares its time with those that run beside it.
jest.setTimeout(60_000);

const { system, member, overHttp } = useKeyedMembers();
let owner: Gateway, clerk: Gateway, reader: Gateway, http: HttpClient, otherUrl: string;

beforeAll(async () => {
  [owner, clerk, reader] = await Promise.all(['owner', 'clerk', 'reader'].map((stem) => system.member(stem)));
  http = await overHttp(clerk);
  otherUrl = (await system.addGateway()).url;
});

/** A channel that the clerk writes to, with the texts that the reader has had from it. */
async function outlet(extensions: Record<string, object> = {}, moderation: 'none' | 'owner' = 'none') {
  const channel = unique('out');
  await owner.channels.create({ name: channel, moderation });
  await owner.subscriptions.set(channel, clerk.member, { right: 'write' });
  await owner.subscriptions.set(channel, reader.member);
  for (const [name, settings] of Object.entries(extensions))
    await owner.extensions.enable(channel, name, settings);
  const texts = await collect(reader, channel);
  /** Anything that was published would have come before a message that is sent now. */
  const expectOnly = async (expected: string[]) => {
    await owner.send(channel, 'the end');
    await untilEqual(texts, [...expected, 'the end']);
  };
  return { channel, texts, expectOnly };
}

/** A channel with messages for the clerk. */
async function inlet(bodies: string[]) {
  const channel = unique('in');
  await owner.channels.create({ name: channel });
  await owner.subscriptions.set(channel, clerk.member);
  const sent = await Promise.all(bodies.map((body) => owner.send(channel, body)));
  const statuses = () =>
    Promise.all(sent.map(async ({ id }) => (await owner.track(id)).recipients[0].status));
  const receive = async (json = {}) =>
    (await http.call('POST', `/v1/channels/${channel}/receive`, { json })).json.messages;
  return { channel, statuses, receive };
}

async function beginOverHttp(json = {}, client = http) {
  const { id } = (await client.call('POST', '/v1/transactions', { json })).json;
  return {
    id,
    post: (action: string, json?: object) =>
      client.call('POST', `/v1/transactions/${id}/${action}`, { json }),
    send: (channel: string, body: string, headers = {}) =>
      client.call('POST', `/v1/transactions/${id}/channels/${channel}/messages`, { body, headers }),
  };
}

/** Makes a commit wait, as a slow database would, until the function that is returned is called. */
async function lock(statement: string, values: unknown[]) {
  const client = new pg.Client(system.environment.QUAYSIDE_DATABASE_URL);
  await client.connect();
  await client.query('BEGIN');
  await client.query(statement, values);
  const untilBlocking = () =>
    eventually(async () => {
      const blocked =
        'SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))';
      expect((await client.query(blocked)).rows).not.toEqual([]);
    });
  return { untilBlocking, release: () => client.end() };
}

const refusesBad = {
  policy: { rules: [{ name: 'bad', when: 'message.type == "bad"', action: 'reject', reason: 'It is bad' }] },
};

describe('sends', () => {
  test.concurrent(
    'nothing shows before the commit, and then everything does, in order, also if the commit is repeated',
    async () => {
      const [a, b] = [await outlet(), await outlet()];
      const transaction = await beginOverHttp();
      const ids = [];
      for (const [channel, body] of [
        [a.channel, 'a1'],
        [b.channel, 'b1'],
        [a.channel, 'a2'],
      ])
        ids.push((await transaction.send(channel, body)).json.id);
      await a.expectOnly([]);
      expect((await http.call('GET', `/v1/messages/${ids[0]}`)).status).toBe(404);

      const rest = { messages: [{ channel: b.channel, header: { contentType: 'text/plain' }, body: 'b2' }] };
      const answers = await Promise.all([transaction.post('commit', rest), transaction.post('commit', rest)]);
      for (const { status, json } of [...answers, await transaction.post('commit')]) {
        expect([status, json.status]).toEqual([200, 'committed']);
        expect(json.messages.slice(0, 3).map(({ id }) => id)).toEqual(ids);
        expect(json.messages.map(({ sequence }) => sequence)).toEqual([2, 1, 3, 2]);
      }
      await a.expectOnly(['the end', 'a1', 'a2']);
      await b.expectOnly(['b1', 'b2']);
      expect((await transaction.post('rollback')).json.code).toBe('conflict');
      expect(
        (await transaction.post('commit', { messages: [{ ...rest.messages[0], body: 'more' }] })).json.code,
      ).toBe('conflict');
    },
  );

  test.concurrent(
    'they come after earlier sends that were not awaited, and before later ones, at the largest size',
    async () => {
      const { channel, expectOnly } = await outlet(refusesBad);
      const texts = numbers(3000).map(String);
      const transaction = await clerk.transactions.begin();
      for (const text of texts.slice(1000, 2000)) transaction.send(channel, text);
      for (const text of texts.slice(0, 1000)) void clerk.send(channel, text);
      await transaction.commit();
      await Promise.all(texts.slice(2000).map((text) => clerk.send(channel, text)));
      await expectOnly(texts);
    },
  );

  test.concurrent('they do not overtake a message that is still in the owner queue', async () => {
    const { channel, expectOnly } = await outlet();
    await clerk.send(channel, 'first');
    const head = await lock(
      'SELECT FROM leases WHERE kind = $1 AND key = (SELECT id FROM channels WHERE name = $2) FOR UPDATE',
      ['lane', channel],
    );
    const second = clerk.send(channel, 'second');
    await head.untilBlocking();
    const transaction = await beginOverHttp();
    await transaction.send(channel, 'fourth');
    expect((await clerk.send(channel, 'third')).status).toBe('queued');
    const committing = transaction.post('commit');
    await eventually(async () =>
      expect((await clerk.transactions.get(transaction.id)).status).toMatch(/^commit/),
    );
    await head.release();
    await Promise.all([second, committing]);
    await expectOnly(['first', 'second', 'third', 'fourth']);
  });

  test.concurrent(
    'a missing right fails the whole, for a client that overlooks the refusal too',
    async () => {
      const [open, closed] = [await outlet(), await inlet([])];
      const transaction = await beginOverHttp();
      await transaction.send(open.channel, 'allowed');
      expect((await transaction.send(closed.channel, 'not allowed')).status).toBe(403);
      expect((await transaction.post('commit')).json.code).toBe('forbidden');

      const malformed = await beginOverHttp();
      await malformed.send(open.channel, 'allowed');
      expect((await malformed.post('acknowledge', { receipt: 'misspelt' })).status).toBe(400);
      expect((await malformed.post('commit')).status).toBe(400);

      const overlooked = clerk.transactions.run((transaction) => {
        transaction.send(open.channel, 'allowed');
        expect(() => transaction.send(open.channel, new Map())).toThrow('body');
      });
      await expect(overlooked).rejects.toMatchObject({ code: 'invalid_request' });
      await open.expectOnly([]);
    },
  );

  test.concurrent('rights and readers are judged as they are at the commit', async () => {
    const [a, b] = [await outlet(), await outlet()];
    const [unread, revoked] = [await beginOverHttp(), await beginOverHttp()];
    for (const transaction of [unread, revoked])
      for (const { channel } of [a, b]) await transaction.send(channel, 'x');
    await owner.subscriptions.remove(b.channel, reader.member);
    expect((await unread.post('commit')).json).toMatchObject({ code: 'rejected', rejectedBy: 'readers' });
    await owner.subscriptions.remove(b.channel, clerk.member);
    expect((await revoked.post('commit')).json.code).toBe('forbidden');
    await a.expectOnly([]);
  });

  test.concurrent('failed validation fails the whole, names the message, and is audited alone', async () => {
    const schema = Buffer.from('{"type": "object", "required": ["amount"]}');
    await owner.resources.upload('claim', { entry: 'claim.json', files: { 'claim.json': schema } });
    const [plain, checked] = [await outlet(), await outlet({ validation: { resource: 'claim' }, audit: {} })];
    const running = clerk.transactions.run((transaction) => {
      transaction.send(plain.channel, 'fine');
      transaction.send(checked.channel, { amount: 1 });
      transaction.send(checked.channel, { sum: 2 });
    });
    await expect(running).rejects.toMatchObject({
      code: 'rejected',
      message: expect.stringContaining(`Message 3 of the transaction, to ${checked.channel}`),
      details: { rejectedBy: 'validation', errors: [expect.anything()] },
    });
    await plain.expectOnly([]);
    await clerk.transactions.run((transaction) => transaction.send(checked.channel, { amount: 3 }));
    await untilEqual(checked.texts, ['{"amount":3}']);
    await eventually(async () =>
      expect(
        (await all(owner.audit.search(checked.channel))).map(({ status, by }) => [status, by ?? null]),
      ).toEqual([
        ['rejected', 'validation'],
        ['held', 'transaction'],
        ['published', null],
      ]),
    );
  });

  test.concurrent(
    "a process's state moves with the commit and only then, so that of two rival transactions one fails whole",
    async () => {
      const steps = {
        application: { type: 'application', sender: clerk.member },
        decision: { type: 'decision', sender: clerk.member },
      };
      const [cases, plain] = [
        await outlet({ process: { steps, pattern: 'application, decision' } }),
        await outlet(),
      ];
      const run = (text: string, ...types: string[]) =>
        clerk.transactions.run((transaction) => {
          transaction.send(plain.channel, text);
          for (const type of types) transaction.send(cases.channel, type, { type, correlationId: 'case-1' });
        });
      await expect(run('no', 'application', 'application')).rejects.toMatchObject({
        details: { rejectedBy: 'process' },
      });
      expect(await all(owner.cases.list(cases.channel))).toEqual([]);

      const rivals = await Promise.allSettled(numbers(4).map(() => run('won', 'application')));
      expect(rivals.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
      await run('last', 'decision');
      await untilEqual(cases.texts, ['application', 'decision']);
      await plain.expectOnly(['won', 'last']);
    },
  );

  test.concurrent('a message is transformed once', async () => {
    const { channel, texts } = await outlet({ transformation: { convert: 'json-to-xml', root: 'claim' } });
    await clerk.transactions.run((transaction) => transaction.send(channel, { amount: 3 }));
    await untilEqual(texts, [expect.stringContaining('<claim><amount>3</amount></claim>')]);
  });

  test.concurrent(
    'a message that the owner could still reject fails the transaction, unless that was allowed',
    async () => {
      const [plain, moderated] = [await outlet(), await outlet({}, 'owner')];
      const work = (transaction) =>
        [plain, moderated].forEach(({ channel }) => transaction.send(channel, 'x'));
      await expect(clerk.transactions.run(work)).rejects.toMatchObject({
        message: expect.stringContaining('allowHeld'),
        details: { rejectedBy: 'moderation' },
      });
      expect(await all(owner.held.list(moderated.channel))).toEqual([]);

      const { messages } = await clerk.transactions.run(work, { allowHeld: true });
      expect(messages!.map(({ status }) => status)).toEqual(['published', 'held']);
      await owner.held.approve(moderated.channel, messages![1].id);
      await plain.expectOnly(['x']);
      await moderated.expectOnly(['x']);
    },
  );

  test.concurrent(
    "a transaction waits behind its sender's held message, and the sender's next behind a transaction's",
    async () => {
      const { channel, expectOnly } = await outlet({
        policy: { rules: [{ name: 'odd', when: 'message.type == "odd"', action: 'hold' }] },
      });
      await clerk.send(channel, '0');
      const first = await clerk.transactions.run(
        (transaction) => transaction.send(channel, '1', { type: 'odd' }),
        {
          allowHeld: true,
        },
      );
      expect((await clerk.send(channel, '2')).status).toBe('held');
      const third = await clerk.transactions.run((transaction) => transaction.send(channel, '3'), {
        allowHeld: true,
      });
      expect(third.messages![0].status).toBe('held');
      await owner.held.approve(channel, first.messages![0].id);
      await owner.track(third.messages![0].id, { waitSeconds: 10 });
      await expectOnly(['0', '1', '2', '3']);
    },
  );

  test.concurrent(
    'an idempotency key is one and the same inside and outside of transactions, also in a race',
    async () => {
      const { channel, expectOnly } = await outlet();
      const keys = numbers(4).map(String);
      for (const idempotencyKey of keys) {
        const inTransaction = async () =>
          (
            await clerk.transactions.run((transaction) =>
              transaction.send(channel, idempotencyKey, { idempotencyKey }),
            )
          ).messages![0];
        const sent = await Promise.all([
          inTransaction(),
          inTransaction(),
          inTransaction().then(() => clerk.send(channel, idempotencyKey, { idempotencyKey })),
        ]);
        expect(new Set(sent.map(({ id }) => id)).size).toBe(1);
      }
      const other = clerk.transactions.run((transaction) =>
        transaction.send(channel, 'another', { idempotencyKey: '0' }),
      );
      await expect(other).rejects.toMatchObject({ code: 'idempotency_conflict' });
      await expectOnly(keys);
    },
  );

  test.concurrent('a reply reaches its waiting caller with the commit', async () => {
    const { channel } = await inlet([]);
    await clerk.receive(channel, (request) =>
      clerk.transactions.run((transaction) => {
        transaction.reply(request, `${request.text()} Yes`);
        transaction.acknowledge(request);
      }),
    );
    expect((await owner.request(channel, 'Open?')).text()).toBe('Open? Yes');
  });

  test.concurrent('messages are signed and encrypted, with their attachments', async () => {
    const [sender, recipient] = [await member('sender'), await member('recipient')];
    const channel = unique('secret');
    await sender.channels.create({ name: channel });
    await sender.subscriptions.set(channel, recipient.member);
    for (const name of ['signing', 'encryption']) await sender.extensions.enable(channel, name, {});
    const attachments = [{ name: 'plan.txt', data: 'the plan' }];
    await sender.transactions.run((transaction) => transaction.send(channel, 'secret', { attachments }));
    for await (const message of recipient.messages(channel)) {
      expect([message.text(), message.encrypted, message.verification !== undefined]).toEqual([
        'secret',
        true,
        true,
      ]);
      expect(String(await message.readAttachment(0))).toBe('the plan');
      break;
    }
  });
});

describe('sends that meet the interceptor at work', () => {
  test('one that is committed and has no number yet is queued, like any other, and not held', async () => {
    const { channel, expectOnly } = await outlet();
    const transaction = await beginOverHttp();
    const { id } = (await transaction.send(channel, 'late')).json;
    const ofChannel = `channel_id = ${(await system.query('SELECT id FROM channels WHERE name = $1', [channel]))[0].id}`;
    await system.query(`
      CREATE FUNCTION put_off() RETURNS trigger AS $$ BEGIN new.due_at := now() + interval '1 h'; RETURN new; END $$ LANGUAGE plpgsql;
      CREATE TRIGGER put_off BEFORE INSERT ON pending FOR EACH ROW WHEN (new.${ofChannel}) EXECUTE FUNCTION put_off()`);
    const committing = transaction.post('commit');
    await eventually(async () =>
      expect(await system.query(`SELECT FROM pending WHERE ${ofChannel}`)).toHaveLength(1),
    );
    await expect(clerk.track(id)).rejects.toThrow('for one that is queued');
    await system.query(`UPDATE pending SET due_at = now() WHERE ${ofChannel}; NOTIFY ${pendingTopic}`);
    await committing;
    expect(await clerk.track(id, { waitSeconds: 10 })).toMatchObject({ status: 'published' });
    await expectOnly(['late']);
  });

  test('an interceptor that has found a key free plans again if a transaction takes it first', async () => {
    const { channel, expectOnly } = await outlet();
    const transaction = await beginOverHttp();
    await transaction.send(channel, 'once', { 'idempotency-key': 'k', 'content-type': 'text/plain' });
    const untilWaiting = (count: number) =>
      eventually(async () =>
        expect(
          await system.query(
            `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`,
          ),
        ).toHaveLength(count),
      );
    await system.query(`
      CREATE FUNCTION await_test() RETURNS trigger AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN new; END' LANGUAGE plpgsql;
      CREATE TRIGGER stop AFTER UPDATE OF outcome ON transactions FOR EACH ROW WHEN (new.id = '${transaction.id}') EXECUTE FUNCTION await_test()`);
    const stop = await lock('SELECT pg_advisory_xact_lock(1)', []);
    const committing = transaction.post('commit');
    await untilWaiting(1);
    const sending = clerk.send(channel, 'once', { idempotencyKey: 'k' });
    await untilWaiting(2);
    await stop.release();
    expect((await sending).id).toBe((await committing).json.messages[0].id);
    await expectOnly(['once']);
  });

  test('a transaction commits while other traffic keeps changing the state that it rests on', async () => {
    const rules = [{ name: 'flood', messages: 1_000_000, withinSeconds: 60, action: 'reject' }];
    const { channel, texts } = await outlet({ policy: { rules } });
    let isDone = false;
    const streams = numbers(4).map(async () => {
      while (!isDone) expect((await owner.send(channel, 'other')).status).toBe('published');
    });
    await clerk.transactions
      .run((transaction) => numbers(500).forEach(() => transaction.send(channel, 'transaction')))
      .finally(() => (isDone = true));
    await Promise.all(streams);
    await eventually(() => expect(texts.filter((text) => text === 'transaction')).toHaveLength(500));
  });
});

describe('acknowledgements', () => {
  test.concurrent(
    'a handler whose transaction fails has its message again, even if it swallows the error',
    async () => {
      const [source, target] = [await inlet(['a', 'b']), await outlet(refusesBad)];
      const attempts: string[] = [];
      await clerk.receive(source.channel, (message) => {
        attempts.push(message.text() + message.attempt);
        const type = attempts.length === 1 ? 'bad' : 'good';
        const running = clerk.transactions.run((transaction) => {
          transaction.acknowledge(message);
          transaction.send(target.channel, message.text(), { type });
        });
        return running.catch(() => {});
      });
      await eventually(async () => expect(await source.statuses()).toEqual(['acknowledged', 'acknowledged']));
      expect(attempts).toEqual(['a1', 'a2', 'b1']);
      await target.expectOnly(['a', 'b']);
    },
  );

  test.concurrent('a loop has all of a rolled-back batch again, in order', async () => {
    const [source, target] = [await inlet(['a', 'b', 'c']), await outlet()];
    const seen: string[] = [];
    let transaction = await clerk.transactions.begin();
    for await (const message of clerk.messages(source.channel)) {
      seen.push(message.text());
      transaction.acknowledge(message);
      transaction.send(target.channel, message.text());
      if (seen.length === 2) {
        await transaction.rollBack();
        transaction = await clerk.transactions.begin();
      }
      if (message.text() === 'c') break;
    }
    expect(await source.statuses()).toEqual(['delivered', 'delivered', 'delivered']);
    await transaction.commit();
    expect(seen).toEqual(['a', 'b', 'a', 'b', 'c']);
    expect(await source.statuses()).toEqual(['acknowledged', 'acknowledged', 'acknowledged']);
    await target.expectOnly(['a', 'b', 'c']);
  });

  test.concurrent(
    'a message that comes again into the same transaction fails it, and of two transactions with one message only one commits',
    async () => {
      const [source, target] = [await inlet(['a']), await outlet()];
      const copies: Message[] = [];
      while (copies.length < 4)
        for await (const message of clerk.messages(source.channel)) {
          copies.push(message);
          break;
        }
      const run = (...messages: Message[]) =>
        clerk.transactions.run((transaction) => {
          for (const message of messages) transaction.acknowledge(message);
          transaction.send(target.channel, 'handled');
        });
      await expect(run(copies[0], copies[1])).rejects.toMatchObject({ code: 'stale_receipt' });
      const rivals = await Promise.allSettled([run(copies[2]), run(copies[3])]);
      expect(rivals.map((result) => ('reason' in result ? result.reason.code : undefined)).sort()).toEqual([
        'stale_receipt',
        undefined,
      ]);
      await target.expectOnly(['handled']);
    },
  );

  test.concurrent(
    "they commit with the sends through a gateway that does not have the reader's lease",
    async () => {
      const [source, target] = [await inlet(['a']), await outlet()];
      const [{ receipt }] = await source.receive();
      const transaction = await beginOverHttp({}, Object.assign(Object.create(http), { url: otherUrl }));
      await transaction.send(target.channel, 'a');
      expect((await transaction.post('acknowledge', { receipts: [receipt] })).status).toBe(204);
      const outside = await http.call('POST', `/v1/channels/${source.channel}/reject`, {
        json: { receipts: [receipt] },
      });
      expect([outside.status, await source.statuses()]).toEqual([409, ['delivered']]);
      expect((await transaction.post('commit')).status).toBe(200);
      expect(await source.statuses()).toEqual(['acknowledged']);
      await target.expectOnly(['a']);
    },
  );

  test.concurrent(
    "a stale or another member's receipt fails the whole, and leaves the others good",
    async () => {
      const [source, target] = [await inlet(['a', 'b']), await outlet()];
      const [a, b] = (await source.receive()).map(({ receipt }) => receipt);
      const acknowledge = (receipt: string) =>
        http.call('POST', `/v1/channels/${source.channel}/acknowledge`, { json: { receipts: [receipt] } });
      await acknowledge(a);
      const transaction = await beginOverHttp();
      await transaction.send(target.channel, 'x');
      expect((await transaction.post('commit', { receipts: [a, b] })).json).toMatchObject({
        code: 'stale_receipt',
        receipts: [a],
      });
      const foreign = await beginOverHttp({}, await overHttp(reader));
      expect((await foreign.post('commit', { receipts: [b] })).json.code).toBe('stale_receipt');
      expect((await acknowledge(b)).status).toBe(204);
      await target.expectOnly([]);
    },
  );

  test.concurrent(
    "an open transaction's message outlasts its lease, holds back those behind it, and comes again at the timeout",
    async () => {
      const source = await inlet(['a', 'b']);
      const transaction = await beginOverHttp();
      const [{ receipt }] = await source.receive({ max: 1, leaseSeconds: 2 });
      expect((await transaction.post('acknowledge', { receipts: [receipt] })).status).toBe(204);
      expect(await source.receive({ waitSeconds: 2.2 })).toEqual([]);
      await system.query('UPDATE transactions SET expires_at = now() WHERE id = $1', [transaction.id]);
      const again = await source.receive({ waitSeconds: 15 });
      expect(again.map(({ body, redelivered }) => [body, redelivered])).toEqual([
        ['a', true],
        ['b', false],
      ]);
      expect((await transaction.post('commit')).json).toMatchObject({
        code: 'transaction_aborted',
        detail: expect.stringContaining('time ran out'),
      });
    },
  );
});

describe('limits', () => {
  test.concurrent('a transaction that is too large is refused whole', async () => {
    const { channel, expectOnly } = await outlet();
    const transaction = await beginOverHttp();
    const body = 'x'.repeat(transactionLimits.bytes / 2 - 1000);
    const statuses = [];
    for (const text of [body, body, 'x'.repeat(2000)])
      statuses.push((await transaction.send(channel, text)).status);
    expect([...statuses, (await transaction.post('commit')).status]).toEqual([202, 202, 413, 413]);
    expect(
      await system.query('SELECT FROM transaction_messages WHERE transaction_id = $1', [transaction.id]),
    ).toEqual([]);
    await expectOnly([]);
  });

  test.concurrent('a member has only so many undecided, and its quotas hold', async () => {
    const busy = await system.member('busy');
    const client = await overHttp(busy);
    await system.admin.members.setQuotas(busy.member, { messagesPerSecond: 2 });
    const flood = busy.transactions.run((transaction) =>
      numbers(3).forEach(() => transaction.send({ member: owner.member }, 'x')),
    );
    await expect(flood).rejects.toMatchObject({
      code: 'too_large',
      message: expect.stringContaining('in a second'),
    });

    const { id } = await beginOverHttp({}, client);
    await system.query(
      `INSERT INTO transactions (id, initiator_id, allows_held, incarnation, expires_at)
       SELECT id || copy, initiator_id, false, incarnation, expires_at FROM transactions, generate_series(2, $2) AS copy WHERE id = $1`,
      [id, transactionLimits.undecided],
    );
    expect((await client.call('POST', '/v1/transactions')).status).toBe(429);
    await client.call('POST', `/v1/transactions/${id}/rollback`);
    expect((await client.call('POST', '/v1/transactions')).status).toBe(201);
  });

  test.concurrent(
    'closing waits for a transaction under way, and rolls back one that was only begun',
    async () => {
      const leaving = await system.member('leaving');
      const [working, held] = [gate(), gate()];
      const running = leaving.transactions.run(async (transaction) => {
        transaction.send({ member: owner.member }, 'x');
        working.open();
        await held.opened;
      });
      const begun = await leaving.transactions.begin();
      await working.opened;
      const closing = leaving.close();
      expect((await begun.ended)?.status).toBe('aborted');
      held.open();
      expect((await running).status).toBe('committed');
      await closing;
    },
  );
});
