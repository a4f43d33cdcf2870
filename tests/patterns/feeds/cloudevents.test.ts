import { describe, expect, test } from '@jest/globals';
import { CloudEvent, HTTP } from 'cloudevents';
import fc from 'fast-check';
import { readJsonEvents } from '../../../extensions/feeds/json-events.js';
import { fromCloudEvent, toCloudEvent } from '../../../sdk/index.js';
import { binaryEvent, structuredEvent } from '../../../sdk/protocol/cloudevents.js';
import { expectProblem, form, formType, HttpClient, part } from '../../http/client.js';
import { runs } from '../../properties/seed.js';
import { useSystem } from '../../support/system.js';
import { topic } from './samples.js';

const system = useSystem();
const structured = { 'content-type': 'application/cloudevents+json' };
const batch = { 'content-type': 'application/cloudevents-batch+json' };
const base = { specversion: '1.0', type: 'person.moved', source: '/registers/population' };

async function scene() {
  const made = await topic(system);
  const { http, path, publisher, reader } = made;
  const post = (headers: object, body: unknown) =>
    http(publisher).call('POST', `${path}/messages`, {
      headers: headers as never,
      body: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
  /** Receives that many events, has the cloudevents package check them, and acknowledges them. */
  async function receive(count: number) {
    const events = [];
    while (events.length < count) {
      const json = { format: 'cloudevents', waitSeconds: 10, max: 1000 };
      const { headers, bytes } = await http(reader).call('POST', `${path}/receive`, { json });
      const checked = HTTP.toEvent({ headers, body: bytes.toString() }) as CloudEvent[];
      expect(new Set(checked.map((event) => event.validate()))).toEqual(new Set([true]));
      const receipts = checked.map((event) => event.quaysidereceipt);
      expect((await http(reader).call('POST', `${path}/acknowledge`, { json: { receipts } })).status).toBe(
        204,
      );
      events.push(...JSON.parse(bytes.toString()));
    }
    return events;
  }
  return { ...made, post, receive };
}

function ownPart(event: object) {
  return Object.fromEntries(Object.entries(event).filter(([name]) => !name.startsWith('quayside')));
}

describe('a CloudEvent that is sent', () => {
  test('is the same message in binary and structured mode, and is published once', async () => {
    const { post, published, publisher } = await scene();
    const event = new CloudEvent({
      ...base,
      subject: 'person-17',
      correlationid: 'case-4',
      data: { to: 'Åre' },
    });
    const answers = [];
    for (const { headers, body } of [HTTP.binary(event), HTTP.structured(event)])
      answers.push(await post(headers, body));
    expect(answers.map(({ status, json }) => [status, json.id])).toEqual(
      Array(2).fill([201, answers[0].json.id]),
    );
    const [message, ...more] = await published();
    expect(more).toEqual([]);
    expect(message).toMatchObject({
      sender: publisher.member,
      type: 'person.moved',
      correlationId: 'case-4',
    });
    expect(message.headers).toMatchObject({ 'ce-id': event.id, 'ce-subject': 'person-17' });
    expect(message.json()).toEqual({ to: 'Åre' });
  });

  test('is told from others by its source and id together', async () => {
    const { post } = await scene();
    expect((await post(structured, { ...base, id: '1', data: 1 })).json.sequence).toBe(1);
    expect((await post(structured, { ...base, id: '1', source: '/other', data: 2 })).json.sequence).toBe(2);
    expectProblem(await post(structured, { ...base, id: '1', data: 3 }), 409, 'idempotency key');
  });

  test('comes out of a batch as it went in', async () => {
    const { post, receive } = await scene();
    const events = [
      {},
      { time: '2030-01-31T09:00:00.123456+01:00', dataschema: 'https://example.org/moved', data: 'a string' },
      { count: -5, urgent: true, five: '5', note: 'Ünïcode "100%"', partitionkey: 'k', data: { data: [1] } },
      { datacontenttype: 'application/xml', data: '<moved to="Åre"/>' },
      { datacontenttype: 'text/plain', data: '' },
      { datacontenttype: 'application/json', data: null },
      { data_base64: '/wD+' },
      { datacontenttype: 'application/json', data_base64: 'e30=' },
    ].map((event, index) => ({ ...base, id: String(index), ...event }));
    const { status, json } = await post(batch, events);
    expect([status, json.items.map(({ sequence }) => sequence)]).toEqual([200, [1, 2, 3, 4, 5, 6, 7, 8]]);
    expect((await receive(events.length)).map(ownPart)).toEqual(events);
  });

  test('gains no datacontenttype in binary mode, and no name above 20 characters', async () => {
    const { post, receive } = await scene();
    const event = { ...base, id: '1' };
    await post(Object.fromEntries(Object.entries(event).map(([name, value]) => [`ce-${name}`, value])), '');
    const [received] = await receive(1);
    expect(ownPart(received)).toEqual(event);
    expect(Object.keys(received).filter((name) => name.length > 20)).toEqual([]);
  });

  test('may be a batch of none', async () => {
    const { post } = await scene();
    expect(await post(batch, [])).toMatchObject({ status: 200, json: { items: [] } });
  });

  test('keeps its data as it was written, however large', async () => {
    const { post, published } = await scene();
    const data = (padding: number) =>
      `{ "n": 12345678901234567890, "x": 1.10, "p": "${'}'.repeat(padding)}" }`;
    for (const padding of [1, 2_000_000]) {
      const event = `\ufeff{"d\\u0061ta" : ${data(padding)} , ${JSON.stringify({ ...base, id: `${padding}` }).slice(1)}`;
      expect((await post(structured, event)).status).toBe(201);
    }
    const [small, large] = await published();
    expect([small.text(), large.text() === data(2_000_000)]).toEqual([data(1), true]);
    expect(structuredEvent({ envelope: small, body: small.body }).body.toString()).toContain(data(1));
  });

  test('cannot name its own sender', async () => {
    const { name, post, publisher, receive } = await scene();
    await post(structured, { ...base, id: '1', quaysidesender: 'admin', quaysidemarks: '{}' });
    await publisher.send(name, 'x', {
      headers: { 'ce-id': '2', 'ce-source': '/', 'ce-quaysidesender': 'admin' },
    });
    const events = await receive(2);
    expect(events.map((event) => [event.id, event.quaysidesender, event.quaysidemarks])).toEqual([
      ['1', publisher.member, undefined],
      ['2', publisher.member, undefined],
    ]);
  });

  test('is not let out in binary mode as the body of another, where it would pass for that one', async () => {
    const { name, published, publisher } = await scene();
    const forged = { ...base, id: '1', quaysidesender: 'admin' };
    await publisher.send(name, forged, { contentType: structured['content-type'] });
    const [message] = await published();
    const { headers, body } = binaryEvent({ envelope: message, body: message.body });
    expect(HTTP.toEvent({ headers, body: `${body}` })).toMatchObject({
      quaysidesender: publisher.member,
      data: forged,
    });
  });

  test('has its binary attributes decoded, whether or not the sender encoded them', async () => {
    const { post, published } = await scene();
    const headers = {
      'ce-specversion': '1.0',
      'ce-type': 't',
      'ce-id': '"a \\"b\\""',
      'ce-source': '/a%20b',
    };
    await post({ ...headers, 'ce-subject': 'Euro%20%e2%82%AC', 'ce-share': '100%' }, '');
    const [message] = await published();
    expect(toCloudEvent(message)).toMatchObject({
      id: 'a "b"',
      source: '/a%20b',
      subject: 'Euro €',
      share: '100%',
    });
    expect(binaryEvent({ envelope: message, body: message.body }).headers).toMatchObject({
      'ce-id': 'a%20%22b%22',
      'ce-subject': 'Euro%20%E2%82%AC',
      'ce-share': '100%25',
    });
  });

  test('is refused with the name of its faulty attribute, and its batch with it', async () => {
    const { post, published } = await scene();
    const faults = {
      id: [null, '', 7],
      specversion: ['0.3'],
      type: ['x'.repeat(257), 'a\nb'],
      source: ['two words'],
      time: ['2030-01-31', '2030-02-30T00:00:00Z'],
      dataschema: ['relative'],
      camelCase: ['x'],
      extension: [1.5, 2 ** 31, {}],
      data_base64: ['not base64', 7],
      datacontenttype: ['json'],
    };
    for (const [field, values] of Object.entries(faults)) {
      for (const value of values) {
        const event = { ...base, id: '1', [field]: value };
        expectProblem(await post(structured, event), 400, new RegExp(`^${field} `));
        expectProblem(await post(batch, [{ ...base, id: '0' }, event]), 400, new RegExp(`^1.${field} `));
      }
    }
    expectProblem(await post({ 'ce-specversion': '1.0', 'ce-id': '1' }, ''), 400, 'ce-source is required');
    expectProblem(await post({ 'content-type': 'application/cloudevents+avro' }, ''), 400, 'Content-Type');
    expectProblem(await post(batch, {}), 400, 'JSON array');
    expectProblem(await post(batch, `[${' '.repeat(200_000)}7]`), 400, '0 must be a CloudEvent');
    expectProblem(await post(batch, Array(1025).fill({})), 413, '1024 events');
    expect(await published()).toEqual([]);
  });

  test('has its data validated, and a batch reports which events were rejected', async () => {
    const { name, owner, post, published } = await scene();
    const files = { 'moved.json': JSON.stringify({ type: 'object', required: ['to'] }) };
    await owner.resources.upload(name, { entry: 'moved.json', files });
    await owner.extensions.enable(name, 'validation', { resource: name });
    const events = [{ to: 'Åre' }, {}, { to: 'Bø' }].map((data, id) => ({ ...base, id: `${id}`, data }));
    for (let attempt = 0; attempt < 2; attempt++) {
      const answer = await post(batch, events);
      expectProblem(answer, 422, '1 of 3');
      expect(answer.json).toMatchObject({ rejectedBy: 'validation', errors: [{ field: '1' }] });
    }
    expect((await published()).map((message) => message.json())).toEqual([{ to: 'Åre' }, { to: 'Bø' }]);
  });

  test("goes in order at the sender's quota when a batch is larger than that", async () => {
    const { post, publisher } = await scene();
    await system.admin.members.setQuotas(publisher.member, { messagesPerSecond: 4 });
    const { json } = await post(
      batch,
      ['a', 'b', 'c', 'd', 'e', 'f'].map((id) => ({ ...base, id })),
    );
    expect(json.items.map(({ sequence }) => sequence)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  test('can have attachments, and needs the right to write', async () => {
    const { http, path, post, reader, receive } = await scene();
    const event = part(
      'name="body"',
      JSON.stringify({ ...base, id: '1' }),
      `Content-Type: ${structured['content-type']}`,
    );
    await post(
      { 'content-type': formType },
      form(event, part('name="attachment"; filename="deed.pdf"', 'deed')),
    );
    expect(JSON.parse((await receive(1))[0].quaysideattachments)).toMatchObject([
      { name: 'deed.pdf', size: 4 },
    ]);
    const options = { headers: batch, json: [{ ...base, id: '2' }] };
    expectProblem(await http(reader).call('POST', `${path}/messages`, options), 403, 'may not write');
    expectProblem(
      await new HttpClient(system.url).call('POST', '/v1/visitor/messages', options),
      400,
      'visitor',
    );
  });

  test('can go through the SDK', async () => {
    const { name, published, publisher } = await scene();
    const event = new CloudEvent({ ...base, count: 3, data: Buffer.from([0, 255]) });
    const { body, header } = fromCloudEvent(event);
    await Promise.all([publisher.send(name, body, header), publisher.send(name, body, header)]);
    expect((await published()).map((message) => ownPart(toCloudEvent(message)))).toEqual([
      JSON.parse(`${event}`),
    ]);
  });
});

test('an ordinary message is received as a valid event, whatever its body and headers', async () => {
  const { name, publisher, receive } = await scene();
  const headers = { 'ce-id': '1', 'ce-source': 'not a URI', Note: 'line\nbreak' };
  const { id } = await publisher.send(name, { to: 'Åre' }, { type: 'bell\x07', headers });
  await publisher.send(name, '{"broken', { contentType: 'application/json' });
  await publisher.send(name, Buffer.from([0xff]), { contentType: 'text/plain' });
  const [first, broken, binary] = await receive(3);
  expect(first).toMatchObject({ id, source: `urn:quayside:channel:${name}`, data: { to: 'Åre' } });
  expect(JSON.parse(first.quaysideheaders)).toEqual(headers);
  expect(broken).toMatchObject({ type: 'quayside.message', data_base64: btoa('{"broken') });
  expect(binary.data_base64).toBe('/w==');
});

test('the data of each event in a batch is found, whatever it holds', () => {
  const values = fc.array(fc.option(fc.jsonValue(), { nil: undefined }), { maxLength: 4 });
  const property = fc.property(values, fc.constantFrom(0, 2), (data, indent) => {
    const events = data.map((value) => ({ subject: 'data', data: value, ...base, id: 'data' }));
    const read = readJsonEvents({ bytes: Buffer.from(JSON.stringify(events, null, indent)), isBatch: true });
    const found = read.map(({ body }) =>
      body.length > 0 ? JSON.stringify(JSON.parse(`${body}`)) : undefined,
    );
    expect(found).toEqual(data.map((value) => JSON.stringify(value)));
  });
  fc.assert(property, runs(200));
});
