import { MIMEType } from 'node:util';
import { expect, test } from '@jest/globals';
import { basic, wsrm } from '../../bench/sequence-source.js';
import { collect, numerals } from '../faults/scene.js';
import { attemptsOf, untilDelivered, useWebhooks } from '../patterns/webhooks/scene.js';
import { answer, type Call } from '../support/endpoint.js';
import { password } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { serveInspections } from './out-service.js';

const { system, listen, subscribed, hooked } = useWebhooks();
const soap11 = 'http://schemas.xmlsoap.org/soap/envelope/';
const xml = { 'content-type': 'text/xml' };
const envelope = (body: string, headers = '') =>
  `<s:Envelope xmlns:s="${soap11}" xmlns:r="${wsrm}"><s:Header>${headers}</s:Header><s:Body>${body}</s:Body></s:Envelope>`;
const fault = (code: string, text: string) =>
  `<s:Fault><faultcode${code}</faultcode><faultstring>${text}</faultstring></s:Fault>`;
const inspect = (site: string) => `<Inspect xmlns="urn:example:inspections"><site>${site}</site></Inspect>`;

test.concurrent.each(['basic', 'username-token'] as const)(
  'an npm soap service takes a login by %s, and its response or fault is the reply',
  async (scheme) => {
    const { owner, reader, channel } = await subscribed();
    const login = { username: 'gateway', password: 'p<ä>ss & "word"', scheme };
    const { url, close } = await serveInspections(login);
    try {
      const webhook = await reader.webhooks.set(channel, { url, format: 'soap', login });
      expect(webhook.login).toEqual({ username: 'gateway', scheme });
      const reply = await owner.request(channel, inspect('Café Sol'));
      expect(reply.contentType).toBe('application/xml');
      expect(reply.text()).toMatch(/^<InspectResponse .*Café Sol is in order/);
      await expect(owner.request(channel, inspect('nowhere'))).rejects.toMatchObject({
        code: 'provider_error',
        message: expect.stringContaining('No such site'),
      });
    } finally {
      close();
    }
  },
);

test.concurrent('a fault, or an answer that is not SOAP, is no acknowledgement', async () => {
  const script = [
    (call: Call) => answer(call, 200, { 'content-type': 'text/html' }, '<html>Welcome</html>'),
    (call: Call) => answer(call, 200, xml, envelope(fault('>s:Server', 'Try later'))),
    (call: Call) => answer(call, 202),
  ];
  const { owner, reader, channel } = await hooked((call, index) => script[index](call), { format: 'soap' });
  await owner.send(channel, inspect('17'));
  expect((await attemptsOf(reader, channel, 3)).map(({ outcome, error }) => [outcome, error])).toEqual([
    ['failed', expect.stringContaining('The answer is not a SOAP envelope')],
    ['failed', 'The service answered with a Receiver fault: Try later'],
    ['acknowledged', null],
  ]);
});

test.concurrent('a response with a mandatory header that is not understood is no reply', async () => {
  const wsse = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd';
  const blocks = [
    '<Unit xmlns="urn:c" s:mustUnderstand="1">cents</Unit>',
    `<Security xmlns="${wsse}" s:mustUnderstand="1"><EncryptedKey/></Security>`,
    `<Security xmlns="${wsse}" s:mustUnderstand="1"/><Unit xmlns="urn:c">cents</Unit>`,
  ];
  const { owner, channel } = await hooked(
    (call, index) => answer(call, 200, xml, envelope('<Fee>1200</Fee>', blocks[index])),
    { format: 'soap' },
  );
  await expect(owner.request(channel, inspect('17'))).rejects.toThrow('not understood: {urn:c}Unit');
  await expect(owner.request(channel, inspect('17'))).rejects.toThrow('not EncryptedKey');
  expect((await owner.request(channel, inspect('17'))).text()).toContain('1200');
});

test.concurrent('an MTOM package of SOAP 1.2 has the action in the type of its envelope', async () => {
  const { owner, channel, endpoint } = await hooked(undefined, { format: 'soap', soap: { version: '1.2' } });
  await owner.send(channel, inspect('17'), {
    type: 'urn:inspect',
    attachments: [{ name: 'plan', data: 'exits' }],
  });
  const { headers, body } = await endpoint.call(1);
  const { params } = new MIMEType(headers['content-type']);
  const root = new MIMEType(/Content-Type: (.*)/.exec(body.toString())![1]);
  const type = 'application/soap+xml; action="urn:inspect"';
  expect([params.get('start-info'), root.params.get('type'), params.get('action')]).toEqual([
    type,
    type,
    'urn:inspect',
  ]);
});

test.concurrent('closing a sequence acknowledges its replies as final', async () => {
  const named = (id: string, name: string, more = '') =>
    `<r:${name}><r:Identifier>${id}</r:Identifier>${more}</r:${name}>`;
  const script = [
    envelope(named('s', 'CreateSequenceResponse')),
    envelope('<Done/>', named('replies', 'Sequence', '<r:MessageNumber>1</r:MessageNumber>')),
  ];
  const { owner, reader, channel, endpoint } = await hooked(
    (call, index) => (script[index] ? answer(call, 200, xml, script[index]) : answer(call, 202)),
    { format: 'soap', soap: { reliable: true } },
  );
  await Promise.all(['answered', 'unanswered'].map((text) => owner.send(channel, text)));
  await endpoint.call(5);
  await reader.webhooks.remove(channel);
  expect(endpoint.texts[2]).toContain('Upper="1"/></wsrm:SequenceAcknowledgement>');
  expect(endpoint.texts[4]).toMatch(/Upper="1"\/><wsrm:Final\/>.*<wsrm:CloseSequence/);
});

test.concurrent("a requester sees neither the member's password nor a fault about it", async () => {
  const security =
    ' xmlns:w="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd">w:FailedAuthentication';
  const { owner, channel, endpoint } = await hooked(
    (call, index) => {
      const quoted = /<Password[^>]*>([^<]*)/.exec(call.body.toString())![1];
      answer(
        call,
        500,
        xml,
        envelope(index === 0 ? fault(security, 'Who?') : fault('>s:Client', `Saw ${quoted}`)),
      );
    },
    { format: 'soap', login: { username: 'gateway', password: 'very&secret', scheme: 'username-token' } },
  );
  await expect(owner.request(channel, inspect('17'))).rejects.toThrow('Saw (token)');
  expect(endpoint.calls).toHaveLength(2);
});

test.concurrent("a sender's action and header blocks go on, but not its addresses or sequence", async () => {
  const { owner, channel, endpoint } = await hooked(undefined, { format: 'soap', soap: { version: '1.2' } });
  const own = '<c:Case xmlns:c="urn:example:case">17</c:Case>';
  await fetch(`${system.url}/v1/channels/${channel}/soap`, {
    method: 'POST',
    headers: { ...xml, authorization: basic(owner.member, password), soapaction: '"urn:example:inspect"' },
    body: envelope(inspect('17'), own),
  });
  const replyTo =
    '<a:ReplyTo xmlns:a="http://www.w3.org/2005/08/addressing"><a:Address>urn:elsewhere</a:Address></a:ReplyTo>';
  await owner.send(channel, envelope(inspect('18'), `${own}${replyTo}<r:AckRequested/>`), {
    type: 'a "b"\r\nå',
  });
  const [first, second] = [await endpoint.call(1), await endpoint.call(2)];
  expect([first, second].map(({ headers }) => headers['content-type'])).toEqual([
    'application/soap+xml; charset=utf-8; action="urn:example:inspect"',
    'application/soap+xml; charset=utf-8; action="a%20%22b%22%0D%0A%C3%A5"',
  ]);
  expect(first.headers['quayside-sender']).toBe(owner.member);
  for (const text of endpoint.texts) expect(text).toContain(own);
  expect(endpoint.texts[1]).not.toMatch(/urn:elsewhere|AckRequested/);
});

test.concurrent(
  'a header block stays mandatory, and for its role, in the other version of SOAP',
  async () => {
    const { near } = await chained('', { version: '1.2' });
    const blocks =
      '<c:Audit xmlns:c="urn:c" s:mustUnderstand="1" s:actor="urn:other"/><c:Case xmlns:c="urn:c" s:mustUnderstand="1"/>';
    await near.owner.send(near.channel, envelope(inspect('17'), blocks));
    const [{ error }] = await attemptsOf(near.reader, near.channel, 1);
    expect(error).toMatch(/not understood: \{urn:c\}Case$/);
    await near.reader.webhooks.remove(near.channel);
  },
);

/** A webhook whose service is another channel of the same gateway. */
async function chained(path: string, soap = {}) {
  const [near, far] = await Promise.all([subscribed(), subscribed()]);
  await near.reader.webhooks.set(near.channel, {
    url: `${system.url}/v1/channels/${far.channel}/soap${path}`,
    format: 'soap',
    soap,
    login: { username: far.owner.member, password },
  });
  return { near, far };
}

test.concurrent.each([false, true])(
  'attachments go and come back as MTOM (reliably: %s)',
  async (reliable) => {
    const { near, far } = await chained('/request', { reliable });
    const attachments = [
      { name: 'plan.bin', contentType: 'application/octet-stream', data: Buffer.from([0, 255, 13, 10]) },
    ];
    await far.reader.receive(far.channel, async (request) => {
      const data = (await request.readAttachment(0)).reverse();
      await far.reader.reply(request, '<Done/>', { attachments: [{ ...attachments[0], data }] });
    });
    const reply = await near.owner.request(near.channel, inspect('17'), { attachments });
    expect([...(await reply.readAttachment(0))]).toEqual([10, 13, 255, 0]);
  },
);

test.concurrent('a backlog goes in one sequence, whatever its messages hold', async () => {
  const { near, far } = await chained('', { reliable: true, version: '1.2' });
  const messages = await collect(far.reader, far.channel);
  const texts = [...numerals(8), '{"json": "<&>"}', '<unclosed>'];
  await Promise.all(texts.map((text) => near.owner.send(near.channel, text)));
  await eventually(() => expect(messages.map((message) => message.text())).toEqual(texts));
  const sequences = await system.query(
    'SELECT received FROM sequences JOIN channels ON channels.id = channel_id WHERE name = $1',
    [far.channel],
  );
  expect(sequences).toEqual([{ received: [[1, 10]] }]);
});

test.concurrent(
  'a message keeps its number until it is acknowledged, and the next sequence skips one given up',
  async () => {
    const heard: string[] = [];
    let created = 0;
    const { owner, reader, channel } = await hooked(
      (call) => {
        const request = call.body.toString();
        const [, id, number] =
          /Identifier>([^<]*)<\/wsrm:Identifier><wsrm:MessageNumber>(\d+)/.exec(request) ?? [];
        const text = /<Text[^>]*>([^<]*)/.exec(request)?.[1];
        const said =
          text === 'refused' ? '<r:None/>' : `<r:AcknowledgementRange Lower="1" Upper="${number}"/>`;
        const acknowledgement = `<r:SequenceAcknowledgement><r:Identifier>${id}</r:Identifier>${said}</r:SequenceAcknowledgement>`;
        heard.push(
          text ? `${text} as ${id}/${number}` : call.headers.soapaction.split('/').at(-1)!.slice(0, -1),
        );
        if (request.includes(':CreateSequence ')) {
          const identifier = `<r:Identifier>s${++created}</r:Identifier>`;
          answer(
            call,
            200,
            xml,
            envelope(`<r:CreateSequenceResponse>${identifier}</r:CreateSequenceResponse>`),
          );
        } else if (heard.length <= 4 || !text) answer(call, 202);
        else
          answer(
            call,
            200,
            xml,
            envelope(text === 'refused' ? fault('>s:Server', 'Not now') : '', acknowledgement),
          );
      },
      { format: 'soap', soap: { reliable: true } },
    );
    await reader.subscriptions.set(channel, reader.member, { maxAttempts: 2 });
    await Promise.all(['one', 'refused', 'three'].map((text) => owner.send(channel, text)));
    await untilDelivered(reader, channel);
    expect(heard).toEqual([
      ...['CreateSequence', 'one as s1/1', 'AckRequested', 'CloseSequence', 'one as s1/1'],
      ...['refused as s1/2', 'refused as s1/2', 'CloseSequence', 'TerminateSequence'],
      ...['CreateSequence', 'three as s2/1'],
    ]);
    expect(await all(reader.deadLetters.list(channel, reader.member))).toMatchObject([{ sequence: 2 }]);
  },
);

test.concurrent(
  'a service without WS-ReliableMessaging gets no message, and the member is told why',
  async () => {
    const { owner, reader, channel, endpoint } = await hooked(
      (call) => answer(call, 500, xml, envelope(fault('>s:Client', 'Unknown operation'))),
      { format: 'soap', soap: { reliable: true } },
    );
    await owner.send(channel, 'kept');
    expect((await attemptsOf(reader, channel, 1))[0]).toMatchObject({
      outcome: 'unavailable',
      error: expect.stringMatching(/No sequence was created.*Unknown operation/),
    });
    expect(endpoint.texts.join()).not.toContain('kept');
    await reader.webhooks.remove(channel);
  },
);

test.concurrent(
  'settings that contradict each other are refused, and a login does not follow a new host',
  async () => {
    const { reader, channel } = await subscribed();
    const [{ url }, other] = await Promise.all([listen(), listen()]);
    const login = { username: 'gateway', password: 'secret' };
    const set = (settings: object) => reader.webhooks.set(channel, { url, ...settings });
    await expect(set({ soap: { reliable: true } })).rejects.toThrow('only for the format soap');
    await expect(set({ login: { ...login, scheme: 'username-token' } })).rejects.toThrow(
      'only for the format soap',
    );
    await expect(set({ login, bearerToken: 'token' })).rejects.toThrow('while there is a bearerToken');
    await set({ format: 'soap', soap: { version: '1.2' }, login });
    expect((await set({ soap: { reliable: true } })).soap).toEqual({ version: '1.2', reliable: true });
    await expect(set({ url: other.url })).rejects.toThrow('login must be given again');
    expect(JSON.stringify(await reader.webhooks.get(channel))).not.toContain('secret');
  },
);
