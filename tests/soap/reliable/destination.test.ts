import { expect, test } from '@jest/globals';
import { Random } from '../../../bench/chaos/random.js';
import { basic, SequenceSource } from '../../../bench/sequence-source.js';
import { MiB } from '../../../sdk/protocol/limits.js';
import { collect, noticesOfType, numerals } from '../../faults/scene.js';
import { runs } from '../../properties/seed.js';
import { password, unique, useSystem } from '../../support/system.js';
import { all, eventually } from '../../support/waiting.js';

const system = useSystem();
let second: Promise<{ url: string }> | undefined;
const secondGateway = () => (second ??= system.addGateway());
const note = (text: number | string) => `<Text xmlns="urn:quayside:soap">${text}</Text>`;

async function scene(version: '1.1' | '1.2' = '1.2') {
  const [owner, reader] = await Promise.all([system.member('owner'), system.member('reader')]);
  const { name: channel } = await owner.channels.create({ name: unique('channel') });
  await owner.subscriptions.set(channel, reader.member);
  const sourceAt = (url = system.url, member = owner.member, path = '') =>
    new SequenceSource(`${url}/v1/channels/${channel}/soap${path}`, basic(member, password), version);
  const source = sourceAt();
  await source.create();
  /** A last message shows that nothing more is on its way. */
  async function expectOnly(texts: string[]) {
    const messages = await collect(reader, channel);
    await owner.send(channel, 'end');
    await eventually(() => expect(messages.map((message) => message.text())).toEqual([...texts, 'end']));
  }
  return { owner, reader, channel, source, sourceAt, expectOnly };
}

test.concurrent.each(['1.1', '1.2'] as const)(
  'SOAP %s: early messages are acknowledged, and wait their turn',
  async (version) => {
    const { source, expectOnly } = await scene(version);
    expect((await source.requestAcknowledgement()).text).toContain('<wsrm:None/>');
    const acknowledged = [];
    for (const number of [3, 1, 3, 5, 1, 2, 4])
      acknowledged.push((await source.send(number, note(number))).ranges.join(' '));
    expect(acknowledged).toEqual([
      '3,3',
      '1,1 3,3',
      '1,1 3,3',
      '1,1 3,3 5,5',
      '1,1 3,3 5,5',
      '1,3 5,5',
      '1,5',
    ]);
    expect((await source.end('CloseSequence', 5)).text).toMatch(/<wsrm:Final\/>.*CloseSequenceResponse/);
    expect(await source.send(5, note(5))).toMatchObject({ status: 200, ranges: [[1, 5]] });
    expect(await source.send(6, note(6))).toMatchObject({
      text: expect.stringContaining(':SequenceClosed<'),
      ranges: [[1, 5]],
    });
    for (let repeat = 0; repeat < 2; repeat++)
      expect((await source.end('TerminateSequence', 5)).text).toContain('TerminateSequenceResponse');
    expect((await source.send(6, note(6))).text).toContain(':SequenceTerminated<');
    await expectOnly(numerals(5, 1));
  },
);

test.concurrent(
  'two gateways that get every message at once, in any order, publish each once and in order',
  async () => {
    const { source, sourceAt, expectOnly } = await scene();
    const twin = Object.assign(sourceAt((await secondGateway()).url), { identifier: source.identifier });
    const texts = numerals(120, 1);
    const random = new Random(runs(1).seed, 'two gateways');
    for (let start = 0; start < texts.length; start += 12) {
      const some = texts.slice(start, start + 12);
      await Promise.all(
        [source, twin].flatMap((end) => random.shuffled(some).map((text) => end.send(text, note(text)))),
      );
    }
    expect((await twin.requestAcknowledgement()).ranges).toEqual([[1, 120]]);
    await expectOnly(texts);
    const stored = 'SELECT waiting_bytes::integer AS bytes FROM sequences WHERE id = $1';
    expect(await system.query(stored, [source.identifier])).toEqual([{ bytes: 0 }]);
  },
);

test.concurrent('what a gateway had stored when it died is forwarded by itself, and not twice', async () => {
  const { source, expectOnly } = await scene();
  const { identifier } = source;
  await source.send(2, note(2));
  await system.query(
    `CREATE TABLE kept AS SELECT * FROM sequence_messages WHERE sequence_id = '${identifier}'`,
  );
  await source.send(1, note(1));
  await source.send(4, note(4));
  // As if it had died after intake took message 2, and after it stored message 3.
  await system.query(
    `INSERT INTO sequence_messages SELECT * FROM kept;
     UPDATE kept SET number = 3, body = '3';
     INSERT INTO sequence_messages SELECT * FROM kept;
     UPDATE sequences SET received = '[[1,4]]', ready_through = 4, forwarded_through = 1 WHERE id = '${identifier}'`,
  );
  await eventually(async () =>
    expect(await system.query('SELECT FROM sequence_messages WHERE sequence_id = $1', [identifier])).toEqual(
      [],
    ),
  );
  await expectOnly(numerals(4, 1));
});

test.concurrent('a message is taken though a header that rides on it names an unknown sequence', async () => {
  const { source, expectOnly } = await scene();
  const rider = '<r:AckRequested><r:Identifier>urn:forgotten</r:Identifier></r:AckRequested>';
  expect(await source.send(1, note(1), rider)).toMatchObject({ status: 200, ranges: [[1, 1]] });
  await expectOnly(['1']);
});

test.concurrent('a sequence is of no use to another member, or at another address', async () => {
  const { owner, reader, channel, source, sourceAt, expectOnly } = await scene();
  await owner.subscriptions.set(channel, reader.member, { right: 'use' });
  const elsewhere = new SequenceSource(
    `${system.url}/v1/members/${reader.member}/soap`,
    basic(owner.member, password),
  );
  for (const other of [sourceAt(system.url, reader.member), elsewhere]) {
    other.identifier = source.identifier;
    const answers = [
      other.send(1, note('foreign')),
      other.requestAcknowledgement(),
      other.end('TerminateSequence'),
    ];
    for (const { text } of await Promise.all(answers)) expect(text).toContain(':UnknownSequence<');
  }
  await source.send(1, note('own'));
  await expectOnly(['own']);
});

test.concurrent(
  'a rejected message uses up its number, and is a fault each time and a notice once',
  async () => {
    const { owner, source, expectOnly } = await scene();
    const notices = await collect(owner, owner.mailbox);
    const sameId = '<a:MessageID>urn:example:1</a:MessageID>';
    await source.send(2, note('another body'), sameId);
    await source.send(1, note('first'), sameId);
    await source.send(3, note('third'));
    for (let repeat = 0; repeat < 2; repeat++) {
      const answer = await source.send(2, note('another body'), sameId);
      expect(answer).toMatchObject({
        status: 400,
        ranges: [[1, 3]],
        text: expect.stringContaining('idempotency_conflict'),
      });
    }
    await expectOnly(['first', 'third']);
    await eventually(() =>
      expect(noticesOfType(notices, 'quayside.message.rejected')).toMatchObject([
        { rejectedBy: 'duplicates' },
      ]),
    );
  },
);

test.concurrent("messages beyond the member's rate are acknowledged, and follow by themselves", async () => {
  const { owner, reader, channel, source } = await scene();
  await system.admin.members.setQuotas(owner.member, { messagesPerSecond: 3 });
  const messages = await collect(reader, channel);
  const texts = numerals(7, 1);
  for (const text of texts.toReversed()) await source.send(text, note(text));
  expect((await source.requestAcknowledgement()).ranges).toEqual([[1, 7]]);
  await eventually(() => expect(messages.map((message) => message.text())).toEqual(texts));
});

test.concurrent('held messages are acknowledged, and keep their order', async () => {
  const { owner, channel, sourceAt, expectOnly } = await scene();
  const writer = await system.member('writer');
  await owner.subscriptions.set(channel, writer.member, { right: 'write' });
  const source = sourceAt(system.url, writer.member);
  await source.create();
  const send = (number: number) =>
    source.send(number, `<Send xmlns="urn:quayside:soap"><Text>${number}</Text></Send>`);
  expect((await send(2)).text).not.toContain('SendResponse');
  for (const number of [1, 2]) expect((await send(number)).text).toContain('<Status>held</Status>');
  for (const { id } of (await all(owner.held.list(channel))).reverse()) await owner.held.approve(channel, id);
  await eventually(async () => expect(await all(owner.held.list(channel))).toEqual([]));
  await expectOnly(['1', '2']);
});

test.concurrent(
  'closing with a gap passes on what was acknowledged, and tells the sender what is missing',
  async () => {
    const { owner, channel, source, expectOnly } = await scene();
    const notices = await collect(owner, owner.mailbox);
    for (const number of [4, 1, 3]) await source.send(number, note(number));
    await source.end('CloseSequence', 6);
    await expectOnly(['1', '3', '4']);
    const notice = {
      channel,
      sequence: source.identifier,
      missing: [
        [2, 2],
        [5, 6],
      ],
    };
    await eventually(() => expect(noticesOfType(notices, 'quayside.sequence.incomplete')).toEqual([notice]));
  },
);

test.concurrent(
  'a request is served once, and its reply is there for any gateway until it is acknowledged',
  async () => {
    const { reader, channel, sourceAt } = await scene();
    const served: string[] = [];
    await reader.serve(channel, (request) => `answer ${served.push(request.text())}`);
    const offer = unique('urn:example:offer');
    const source = sourceAt(system.url, undefined, '/request');
    expect((await source.create({ offer })).text).toContain('<wsrm:Accept>');
    expect((await source.send(2, note('two'))).text).not.toContain('answer');
    expect((await source.send(1, note('one'))).text).toContain('answer 1');
    source.url = sourceAt((await secondGateway()).url, undefined, '/request').url;
    const replies = await Promise.all([2, 2, 1].map((number) => source.send(number, note('again'))));
    expect(replies.map(({ text }) => /answer \d/.exec(text)?.[0])).toEqual([
      'answer 2',
      'answer 2',
      'answer 1',
    ]);
    const numbers = replies.map(
      ({ text }) => text.split(`${offer}</wsrm:Identifier><wsrm:MessageNumber>`)[1][0],
    );
    expect([numbers[0] === numbers[1], numbers.slice(1).sort()]).toEqual([true, ['1', '2']]);

    expect((await source.acknowledgeReplies(offer, 3)).text).toContain(':InvalidAcknowledgement<');
    expect((await source.acknowledgeReplies(offer, 2)).status).toBe(202);
    expect((await source.send(1, note('one'))).text).not.toContain('answer');
    expect(served).toEqual(['one', 'two']);
  },
);

test.concurrent.each([
  ['never fetched', undefined],
  ['not acknowledged', 'urn:example:offer'],
])('a reply that was %s goes to the mailbox when its sequence ends', async (_fate, offer) => {
  const { owner, reader, channel, sourceAt } = await scene();
  const mail = await collect(owner, owner.mailbox);
  await reader.serve(channel, (request) => `answer ${request.text()}`);
  const source = sourceAt(system.url, undefined, '/request');
  await source.create({ offer });
  await source.send(1, note(1));
  if (offer) await source.acknowledgeReplies(offer, 1);
  await source.send(3, note(3));
  await source.send(2, note(2));
  await source.end('TerminateSequence', 3);
  const replies = () => mail.filter(({ reply }) => reply).map((message) => message.text());
  await eventually(() => expect(replies().sort()).toEqual(offer ? ['answer 2', 'answer 3'] : ['answer 3']));
});

test.concurrent(
  'a request that nobody serves, or not in time, ends in a fault that a repeat gets too',
  async () => {
    const { reader, channel, sourceAt } = await scene();
    const source = sourceAt(system.url, undefined, '/request?timeoutSeconds=1');
    await source.create();
    expect((await source.send(1, note('anyone?'))).text).toContain('no_provider');
    await reader.receive(channel, () => {});
    expect((await source.send(1, note('anyone?'))).text).toContain('no_provider');
    for (let repeat = 0; repeat < 2; repeat++)
      expect((await source.send(2, note('well?'))).text).toContain('<Code>timeout</Code>');
  },
);

test.concurrent(
  'a message that is too far ahead, or too much, is not acknowledged; the awaited one always is',
  async () => {
    const { source } = await scene();
    expect((await source.send(1025, note('too far'))).ranges).toEqual([]);
    expect((await source.send(1024, note('far'))).ranges).toEqual([[1024, 1024]]);
    await system.query('UPDATE sequences SET waiting_bytes = $2 WHERE id = $1', [
      source.identifier,
      64 * MiB,
    ]);
    expect((await source.send(2, note('too much'))).ranges).toEqual([[1024, 1024]]);
    expect((await source.send(1, note('awaited'))).ranges).toEqual([
      [1, 1],
      [1024, 1024],
    ]);
  },
);

test.concurrent('a member has at most 1,000 sequences, and terminating one makes room', async () => {
  const { source } = await scene();
  await system.query(
    `INSERT INTO sequences (id, member_id, channel_id, incarnation)
     SELECT id || copy, member_id, channel_id, incarnation FROM sequences, generate_series(2, 1000) AS copy WHERE id = $1`,
    [source.identifier],
  );
  expect((await source.create()).text).toMatch(/:CreateSequenceRefused<.*1000 sequences/);
  await source.end('TerminateSequence');
  expect((await source.create()).status).toBe(200);
});

test.concurrent.each([
  ['has expired', 'expires_at = now()'],
  ['has been idle for a week', "used_at = now() - interval '7 days'"],
  ['is from before a restore', 'incarnation = incarnation - 1'],
])('a sequence that %s is terminated', async (_cause, change) => {
  const { source, expectOnly } = await scene();
  const expires = 'P9999Y9999M9999999DT99999999H999999999M9999999999.5S';
  expect((await source.create({ expires })).text).toContain(`<wsrm:Expires>${expires}<`);
  await source.send(1, note(1));
  await system.query(`UPDATE sequences SET ${change} WHERE id = $1`, [source.identifier]);
  expect((await source.requestAcknowledgement()).text).toContain(':SequenceTerminated<');
  expect(await source.send(2, note(2))).toMatchObject({
    ranges: [[1, 1]],
    text: expect.stringContaining(':SequenceTerminated<'),
  });
  await expectOnly(['1']);
});

test.concurrent('upkeep passes on what waits in an abandoned sequence, and removes it later', async () => {
  const { source, expectOnly } = await scene();
  const { identifier } = source;
  const age = () =>
    system.query("UPDATE sequences SET used_at = now() - interval '8 days' WHERE id = $1", [identifier]);
  const count = async (table: string, key: string) =>
    (await system.query(`SELECT FROM ${table} WHERE ${key} = $1`, [identifier])).length;
  await source.send(2, note(2));
  await age();
  // A gateway clears sequences when it starts, and then each minute.
  await system.addGateway();
  await eventually(async () => expect(await count('sequence_messages', 'sequence_id')).toBe(0));
  await expectOnly(['2']);
  await age();
  await system.addGateway();
  await eventually(async () => expect(await count('sequences', 'id')).toBe(0));
});

test.concurrent('faulty terms and numbers get a fault that names the cause', async () => {
  const { source, expectOnly } = await scene('1.1');
  const faults = await Promise.all([
    source.create({ acksTo: '<a:Address>urn:example:elsewhere</a:Address>' }),
    source.create({ expires: '-PT1M' }),
    source.create({ expires: `P${'9'.repeat(30)}Y` }),
    source.post(
      'urn:example:action',
      '',
      '<CreateSequence xmlns="http://schemas.xmlsoap.org/ws/2005/02/rm"/>',
    ),
    source.send(0, note('none')),
    source.send('1e3', note('none')),
    source.send('9223372036854775807', note('none')),
    source.post(
      'urn:example:action',
      '<r:Sequence><r:MessageNumber>1</r:MessageNumber></r:Sequence>',
      note('none'),
    ),
  ]);
  expect(faults.map(({ text }) => text)).toEqual(
    [
      /:CreateSequenceRefused<.*AcksTo/,
      /:CreateSequenceRefused<.*Expires/,
      /:CreateSequenceRefused<.*Expires/,
      /is of WS-ReliableMessaging 1.0/,
      /MessageNumber must be a whole number/,
      /MessageNumber must be a whole number/,
      /<wsrm:FaultCode>wsrm:MessageNumberRollover</,
      /must have an Identifier/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  await expectOnly([]);
});

test.concurrent('the WSDL offers exactly once and in order', async () => {
  const wsdl = await (await fetch(`${system.url}/v1/channels/any/soap?wsdl`)).text();
  expect(wsdl).toMatch(/RMAssertion[^>]*wsp:Optional="true".*ExactlyOnce.*InOrder/);
});
