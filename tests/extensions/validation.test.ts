import { beforeAll, describe, expect, test } from '@jest/globals';
import { loadCompiled, pinResource } from '../../admin-service/resources/store.js';
import { verifyExtension } from '../../extensions/index.js';
import validation from '../../extensions/validation/index.js';
import { Workshop } from '../../extensions/workshop/workshop.js';
import type { Gateway } from '../../sdk/index.js';
import { useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { rootTemplate, stylesheet } from './stylesheets-support.js';
import {
  applicantSchema,
  errorsOf,
  permit,
  permitSchema,
  seatRules,
  single,
  upload,
  validated,
} from './validation-support.js';

const system = useSystem();
let owner: Gateway;
let permits: string;
let applicants: string;

beforeAll(async () => {
  owner = await system.member('owner');
  permits = await upload(owner, permitSchema);
  applicants = await upload(owner, applicantSchema);
});

test('passes the verifier', async () => {
  expect(await verifyExtension(validation, { runs: 10 })).toEqual({ faults: [] });
});

test('passes the verifier with a resource too', async () => {
  const [{ id: ownerId }] = await system.query('SELECT id FROM members WHERE name = $1', [owner.member]);
  const pin = (field: string, resource: string) => pinResource(system, ownerId, field, resource);
  const performer = new Workshop({ loadResource: (pinned) => loadCompiled(system, pinned) });
  const examples = [{ settings: { resource: permits }, messages: [{ body: permit() }, { body: permit(0) }] }];
  const verifying = verifyExtension({ ...validation, examples }, { pin, performer, runs: 10 });
  expect(await verifying.finally(() => performer.close())).toEqual({ faults: [] });
});

test('an invalid message is rejected with line, path and cause before the owner is asked to moderate', async () => {
  const channel = await validated(owner, { resource: permits });
  const writer = await system.member('writer');
  await owner.subscriptions.set(channel, writer.member, { right: 'write' });

  await expect(writer.send(channel, permit('many'))).rejects.toMatchObject({
    code: 'rejected',
    details: {
      rejectedBy: 'validation',
      errors: [
        { field: 'line 3, /permit/seats', message: expect.stringMatching(/^Element 'seats': 'many' is not/) },
      ],
    },
  });
  const { id } = await writer.send(channel, permit());
  expect(await all(owner.held.list(channel))).toMatchObject([{ id }]);
});

describe('an XML body', () => {
  let channel: string;
  beforeAll(async () => {
    channel = await validated(owner, { resource: permits });
  });
  const send = (body: string | Buffer, contentType?: string) =>
    errorsOf(owner.send(channel, body, { contentType }));
  const declaring = (encoding: string, text: string) => `<?xml version="1.0" encoding="${encoding}"?>${text}`;

  const forms: [string, (text: string) => string | Buffer, string?][] = [
    ['with a byte order mark', (text) => `\ufeff${text}`],
    ['in UTF-16', (text) => Buffer.from(`\ufeff${declaring('UTF-16', text)}`, 'utf16le')],
    [
      'in big-endian UTF-16 without a mark',
      (text) => Buffer.from(declaring('UTF-16', text), 'utf16le').swap16(),
    ],
    [
      'in declared Latin-1',
      (text) => Buffer.from(declaring('ISO-8859-1', text), 'latin1'),
      'application/xml',
    ],
    ['in Latin-1 by its charset', (text) => Buffer.from(text, 'latin1'), 'text/xml; Charset="ISO-8859-1"'],
    ['as a string that declares Latin-1', (text) => declaring('ISO-8859-1', text), 'application/xml'],
    ['as a string that declares UTF-16', (text) => declaring('UTF-16', text)],
    ['labelled as a form', (text) => text, 'application/x-www-form-urlencoded'],
    ['with CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ];

  test.each(forms.map(([name, write, contentType]) => ({ name, write, contentType })))(
    '$name gets the verdict of a clean one, and no DOCTYPE passes',
    async ({ write, contentType }) => {
      expect(await send(write(permit()), contentType)).toEqual([]);
      expect(await send(write(permit(1, 'Cádiz')), contentType)).toEqual([
        { field: 'line 2, /permit/town', message: expect.stringContaining("'Cádiz'") },
      ]);
      const doctype = `<!-- first -->\n<!DOCTYPE permit [<!ENTITY town "Lugo">]>${permit(1, '&town;')}`;
      expect(await send(write(doctype), contentType)).toEqual([
        { field: 'line 2', message: expect.stringContaining('DOCTYPE is not allowed') },
      ]);
    },
  );

  test('may have any prefix, and speak of a DOCTYPE', async () => {
    const prefixed = (text: string) => text.replaceAll(/<(\/?)/g, '<$1p:').replace('xmlns', 'xmlns:p');
    expect(await send(`<!-- <!DOCTYPE permit> -->${prefixed(permit())}`)).toEqual([]);
    expect(await send(prefixed(permit('1</seats><seats>0')))).toMatchObject([
      { field: 'line 3, /p:permit/p:seats[2]' },
    ]);
  });

  test.each([
    ['is empty', '', 'Document is empty'],
    ['is JSON', '{}', 'Not well-formed XML'],
    ['is cut short', permit().slice(0, -3), 'Not well-formed XML'],
    ['is nested too deeply', '<a>'.repeat(100_000), 'nested more than 256 deep'],
    ['is in Latin-1 without saying so', Buffer.from(permit(), 'latin1'), 'not valid utf-8'],
    ['has another root', '<permit xmlns="urn:other"/>', "'{urn:other}permit': No matching global"],
    ['has a child outside the namespace', permit().replace('<town', '<town xmlns=""'), '{urn:permit}town'],
  ])('that %s is told so', async (_name, body, cause) => {
    expect(await send(body)).toMatchObject([{ message: expect.stringContaining(cause) }]);
  });

  test('with very many or very long errors gets a bounded answer', async () => {
    expect(await send(permit(`${'0</seats><seats>'.repeat(100_000)}0`))).toHaveLength(20);
    const [{ message }] = await send(permit('x'.repeat(5000)));
    expect(message).toMatch(/^Element 'seats': 'x+…x+' is not a valid value/);
    expect(message.length).toBeLessThanOrEqual(1000);
  });
});

test('a JSON body gets the path of each error, in any encoding', async () => {
  const channel = await validated(owner, { resource: applicants });
  const send = (body: unknown, contentType?: string) => errorsOf(owner.send(channel, body, { contentType }));
  const text = '{"name": "Café Sol"}';
  expect(await send(`\ufeff${text}`)).toEqual([]);
  expect(await send(Buffer.from(`\ufeff${text}`, 'utf16le'))).toEqual([]);
  expect(await send(Buffer.from(text, 'latin1'), 'application/json; charset=iso-8859-1')).toEqual([]);
  expect(await send({ seats: 1.5, 'a/b': 1 })).toEqual([
    { field: '/name', message: 'is required' },
    { field: '/a~1b', message: 'is not allowed' },
    { field: '/seats', message: 'must be integer' },
  ]);
  expect(await send('{\n"name": 1,\n}')).toMatchObject([{ field: 'line 3' }]);
  expect(await send('['.repeat(257) + ']'.repeat(257))).toEqual([
    { message: expect.stringContaining('256 deep') },
  ]);
  expect(await send(text, 'text/plain; charset=runic')).toEqual([
    { message: 'The encoding runic is not supported' },
  ]);
});

test('among alternatives, the errors are those of the one that the sender most likely meant', async () => {
  const variant = (kind: string, field: string) => ({
    required: [field],
    properties: { kind: { const: kind }, [field]: { format: 'date' } },
  });
  const resource = await upload(
    owner,
    single({ oneOf: [variant('firm', 'founded'), variant('person', 'born')] }),
  );
  expect(
    await errorsOf(owner.send(await validated(owner, { resource }), { kind: 'person', born: 'May' })),
  ).toEqual([
    { field: '/born', message: 'must match format "date"' },
    { field: '/', message: 'must match exactly one schema in oneOf' },
  ]);
});

test('each type has its own resources and attachments, and a missing or unknown type is rejected', async () => {
  const attachments = [{ contentType: 'image/*', count: 2 }, { name: 'plan.pdf' }];
  const types = {
    permit: { resource: permits },
    applicant: { resource: applicants },
    plans: { attachments },
  };
  const channel = await validated(owner, { types });
  const send = (body: unknown, options: object) => errorsOf(owner.send(channel, body, options));

  expect(await send(permit(), { type: 'permit' })).toEqual([]);
  expect(await send({ name: 'Bar Luna' }, { type: 'applicant' })).toEqual([]);
  expect(await send(permit(), { type: 'applicant' })).toMatchObject([
    { message: expect.stringContaining('JSON') },
  ]);
  for (const type of [undefined, 'Permit', 'constructor']) {
    expect(await send(permit(), { type })).toEqual([
      { field: 'type', message: 'must be one of permit, applicant, plans' },
    ]);
  }

  const photo = { name: 'front.png', contentType: 'Image/PNG', data: 'a photo' };
  expect(await send('', { type: 'plans', attachments: [photo] })).toEqual([
    { field: 'attachments', message: 'must include 2 files of type image/*' },
    { field: 'attachments', message: 'must include a file named plan.pdf' },
  ]);
  expect(
    await send('', { type: 'plans', attachments: [photo, photo, { name: 'Plan.PDF', data: 'a plan' }] }),
  ).toEqual([]);
});

test('a channel keeps its version until the owner names the resource again', async () => {
  const resource = await upload(owner, single({ type: 'array' }));
  const channel = await validated(owner, { resource });
  await owner.resources.upload(resource, single({ type: 'object' }));
  await owner.extensions.enable(channel, 'validation', { attachments: [] });
  expect(await errorsOf(owner.send(channel, {}))).toEqual([{ field: '/', message: 'must be array' }]);

  const { settings } = await owner.extensions.enable(channel, 'validation', { resource });
  expect(settings.resource).toBe(`${resource}:2`);
  expect(await errorsOf(owner.send(channel, {}))).toEqual([]);
});

test('settings that cannot work are refused, naming the field', async () => {
  const fieldOf = async (settings: object) => (await errorsOf(validated(owner, settings)))[0]?.field;
  expect(await fieldOf({})).toBe('resource');
  expect(await fieldOf({ resource: `${permits}:9` })).toBe('resource');
  expect(await fieldOf({ types: { a: { resources: [permits, 'absent'] } } })).toBe('types.a.resources.1');
  expect(await fieldOf({ resource: permits, types: { a: { resource: applicants } } })).toBe('types.a');
});

describe('Schematron', () => {
  test('rejects for failed asserts and successful reports, but not for warnings, once the schema is met', async () => {
    const channel = await validated(owner, { resources: [permits, await upload(system.admin, seatRules)] });
    const send = (seats: unknown) => errorsOf(owner.send(channel, permit(seats)));
    expect(await send(60)).toEqual([]);
    expect(await send(101)).toEqual([
      { field: '/permit[1]/seats[1]', message: '[FIRE-1] At most 100 seats' },
    ]);
    expect(await send(13)).toMatchObject([{ message: 'Breaks the rule . = 13' }]);
    expect(await send('many')).toMatchObject([{ field: 'line 3, /permit/seats' }]);
  }, 60_000);

  test('a stylesheet that writes no report lets nothing pass', async () => {
    const resource = await upload(system.admin, single(stylesheet(rootTemplate('<fine/>'))));
    const channel = await validated(owner, { resource });
    expect(await owner.send(channel, permit())).toMatchObject({ status: 'held' });
    expect(JSON.stringify(await all(owner.held.list(channel)))).toContain('did not write an SVRL report');
  }, 60_000);
});
