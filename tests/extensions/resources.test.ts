import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { readCases, runCases } from '../../bench/conformance/cases.js';
import type { Gateway } from '../../sdk/index.js';
import { HttpClient } from '../http/client.js';
import { password, unique, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import {
  applicantSchema,
  errorsOf,
  permit,
  permitSchema,
  seatRules,
  single,
  upload,
  validated,
  xsd,
} from './validation-support.js';

const system = useSystem();
let owner: Gateway;
let other: Gateway;
let put: (name: string, json: object) => ReturnType<HttpClient['call']>;
let folder: string;

beforeAll(async () => {
  [owner, other] = await Promise.all([system.member('owner'), system.member('other')]);
  const http = await new HttpClient(system.url).as(owner.member, password);
  put = (name, json) => http.call('PUT', `/v1/resources/${name}`, { json });
  folder = await mkdtemp(join(tmpdir(), 'quayside-resources-'));
});

afterAll(() => rm(folder, { recursive: true }));

async function write(base: string, files: Record<string, string>) {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, base, path)), { recursive: true });
    await writeFile(join(folder, base, path), content);
  }
  return join(folder, base);
}

const refusal = (code: string, message = '') => ({ code, message: expect.stringContaining(message) });

test('other content makes a new version, the same content does not, and old versions stay as they were', async () => {
  const first = { entry: 'a.json', files: { 'a.json': btoa('{"type": "array"}'), 'b.json': btoa('{}') } };
  const reordered = { entry: './a.json', files: { 'b.json': btoa('{}'), 'a.json': first.files['a.json'] } };
  const second = { entry: 'a.xsd', files: { 'a.xsd': btoa(xsd('', '')) } };
  expect(await put('Orders', first)).toMatchObject({
    status: 201,
    json: { version: 1, kind: 'json-schema' },
  });
  expect(await put('orders', reordered)).toMatchObject({ status: 200, json: { version: 1 } });
  expect(await put('orders', second)).toMatchObject({
    status: 200,
    json: { name: 'Orders', version: 2, kind: 'xml-schema' },
  });
  expect((await owner.resources.get('orders')).versions).toMatchObject([
    { version: 2 },
    { version: 1, size: 19 },
  ]);
  expect((await owner.resources.download('orders', 1)).files['a.json'].toString()).toBe('{"type": "array"}');
});

test('uploads at the same moment get a version each, or the same one for the same content', async () => {
  const name = unique('raced');
  const saved = await Promise.all(
    [1, 1, 1].map((minimum) => owner.resources.upload(name, single({ minimum }))),
  );
  expect(saved.map(({ version }) => version)).toEqual([1, 1, 1]);
  const next = await Promise.all([2, 3].map((minimum) => owner.resources.upload(name, single({ minimum }))));
  expect(next.map(({ version }) => version).sort()).toEqual([2, 3]);
});

test('a resource may be larger than other requests, up to its own limit', async () => {
  const padded = (size: number) => single(xsd('', `<!--${' '.repeat(size)}-->`));
  expect(await owner.resources.upload(unique('large'), padded(3_000_000))).toMatchObject({ version: 1 });
  await expect(upload(owner, padded(25 * 2 ** 20))).rejects.toMatchObject(refusal('too_large'));
});

test.each([
  ['a:b', { entry: 'a', files: { a: btoa('{}') } }, 'name'],
  ['bad', { entry: 'b', files: { a: btoa('{}') } }, 'entry'],
  ['bad', { entry: 'a', files: { a: '{"type": "object"}' } }, 'files.a'],
  ['bad', { entry: 'a', files: { a: btoa('{}'), '../b': '' } }, 'files'],
  ['bad', { entry: 'a', files: { a: btoa('{}'), './a': '' } }, 'files'],
  ['bad', { entry: 'a', files: { a: btoa('{"$ref": "b"}') } }, 'a'],
  ['bad', { entry: 'a', files: { a: '' } }, 'a'],
])('%s as %j is refused for its %s, and nothing is stored', async (name, json, field) => {
  expect(await put(name, json)).toMatchObject({ status: 400, json: { errors: [{ field }] } });
  await expect(owner.resources.get(name)).rejects.toMatchObject(refusal('not_found'));
});

test("a member's resource is its own, and an administrator's is for everyone to use", async () => {
  const own = await upload(owner, applicantSchema);
  const shared = await upload(system.admin, applicantSchema);
  for (const call of [
    () => other.resources.get(own),
    () => other.resources.download(own, 1),
    () => other.resources.upload(own, applicantSchema),
    () => other.resources.delete(own),
    () => other.resources.upload(shared, single({})),
    () => other.resources.delete(shared),
    () => upload(other, seatRules),
  ]) {
    await expect(call()).rejects.toMatchObject(refusal('forbidden'));
  }
  expect(await errorsOf(validated(other, { resource: own }))).toMatchObject([{ field: 'resource' }]);
  expect(await all(other.resources.list())).toMatchObject([{ name: shared, owner: 'admin' }]);
  expect((await all(system.admin.resources.list())).map(({ name }) => name)).toContain(own);

  const channel = await validated(other, { resource: shared });
  await validated(owner, { resource: shared });
  expect((await other.resources.get(shared)).usedBy).toEqual([
    { channel, extension: 'validation', version: 1 },
  ]);
  expect((await system.admin.resources.get(shared)).usedBy).toHaveLength(2);
});

test('a pinned version cannot be deleted, and no number is used twice', async () => {
  const name = await upload(owner, single({ type: 'array' }));
  await owner.resources.upload(name, single({ type: 'object' }));
  const channel = await validated(owner, { resource: `${name}:1` });
  await expect(owner.resources.delete(name)).rejects.toMatchObject(refusal('conflict', channel));
  await expect(owner.resources.delete(name, { version: 1 })).rejects.toMatchObject(refusal('conflict'));
  await owner.resources.delete(name, { version: 2 });
  expect(await owner.resources.get(name)).toMatchObject({ version: 1 });

  await owner.channels.destroy(channel);
  await owner.resources.delete(name);
  await expect(owner.resources.get(name)).rejects.toMatchObject(refusal('not_found'));
  expect(await other.resources.upload(name, single({}))).toMatchObject({ owner: other.member, version: 3 });
});

test('a member can store only so many versions', async () => {
  const hoarder = await system.member('hoarder');
  const name = await upload(hoarder, single({}));
  await system.query(
    `INSERT INTO resource_versions
     SELECT resource_id, generate_series(2, 1000), kind, entry, size, sha256, gzipped_upload, compiled
     FROM resource_versions JOIN resources ON id = resource_id WHERE name = $1`,
    [name],
  );
  await expect(upload(hoarder, applicantSchema)).rejects.toMatchObject(refusal('storage_quota'));
  await hoarder.resources.delete(name, { version: 1 });
  expect(await hoarder.resources.upload(unique('next'), applicantSchema)).toMatchObject({ version: 1 });
});

test('the SDK uploads a file, or the schemas of a folder', async () => {
  const schemas = await write('upload', { ...permitSchema.files, 'manual.pdf': '', '.git/a.json': '' });
  const name = await upload(owner, { folder: schemas, entry: permitSchema.entry });
  const { files } = await owner.resources.download(name, 1);
  expect(Object.keys(files).sort()).toEqual(['common/places.xsd', 'main/permit.xsd']);
  const file = join(schemas, 'common/places.xsd');
  expect(await owner.resources.upload(name, { file })).toMatchObject({ entry: 'places.xsd', version: 2 });
  await expect(upload(owner, { file: `${file}.absent` })).rejects.toMatchObject(
    refusal('invalid_request', 'absent'),
  );
});

test('the conformance run tells right verdicts from wrong ones, and from a schema that is refused', async () => {
  const listed = [
    ['good.xml', true],
    ['bad.xml', false],
    ['good.xml', false],
    ['bad.xml', true],
    ['bad.xml', false, 'absent.xsd'],
  ].map(([document, valid, entry = permitSchema.entry]) => ({ schemaDir: 'schema', entry, document, valid }));
  await write('corpus/schema', permitSchema.files);
  const corpus = await write('corpus', {
    'good.xml': permit(),
    'bad.xml': permit(0),
    'cases.json': JSON.stringify(listed),
  });
  const results = await all(runCases(owner, corpus, await readCases(corpus)));
  expect(results.map(({ isRight }) => isRight)).toEqual([true, true, false, false, false]);
});
