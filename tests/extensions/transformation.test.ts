import { createHash } from 'node:crypto';
import { beforeAll, expect, test } from '@jest/globals';
import { verifyExtension } from '../../extensions/index.js';
import transformation from '../../extensions/transformation/index.js';
import type { Gateway } from '../../sdk/index.js';
import { collect } from '../faults/scene.js';
import { unique, useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { rootTemplate, stylesheet } from './stylesheets-support.js';

const system = useSystem();
const xml = { contentType: 'application/xml' };
let owner: Gateway;
let reader: Gateway;

function install(name: string, declarations: string) {
  const main = stylesheet(`<xsl:output omit-xml-declaration="yes"/>${declarations}`);
  return system.admin.resources.upload(name, { entry: 'main.xsl', files: { 'main.xsl': main } });
}

beforeAll(async () => {
  [owner, reader] = await Promise.all([system.member('licensing'), system.member('fire')]);
  await install(
    'inspection',
    `<xsl:param name="office" select="'none'"/>
    <xsl:template match="application"><inspection office="{$office}"><site><xsl:value-of select="site"/></site></inspection></xsl:template>
    <xsl:template match="bug"><xsl:value-of select="1 idiv count(*)"/></xsl:template>
    <xsl:template match="*"><xsl:message terminate="yes">Expected an application</xsl:message></xsl:template>`,
  );
});

async function channelWith(settings: object) {
  const { name: channel } = await owner.channels.create({ name: unique('applications') });
  await owner.subscriptions.set(channel, reader.member);
  await owner.extensions.enable(channel, 'transformation', settings);
  const received = await collect(reader, channel);
  const read = async (count: number) => {
    await eventually(() => expect(received).toHaveLength(count));
    return received;
  };
  return { channel, read };
}

const application = (site: unknown) => `<application><site>${site}</site></application>`;
const inspection = (site: unknown, office = 'none') =>
  `<inspection office="${office}"><site>${site}</site></inspection>`;

test('readers get the result, in order, under the same id and sender, marked with what was sent', async () => {
  const { channel, read } = await channelWith({ resource: 'inspection' });
  const sites = Array.from({ length: 200 }, (_, index) => index);
  const sent = await Promise.all(sites.map((site) => owner.send(channel, application(site), xml)));
  const received = await read(sites.length);
  expect(received.map((message) => message.text())).toEqual(sites.map((site) => inspection(site)));
  const sha256 = createHash('sha256').update(application(0)).digest('hex');
  expect(received[0]).toMatchObject({
    id: sent[0].id,
    sender: owner.member,
    contentType: 'application/xml',
    marks: { transformed: { by: ['transformation'], sha256 } },
  });
});

test('each type may have its own rule, and the others follow the general one', async () => {
  const { channel, read } = await channelWith({
    convert: 'xml-to-json',
    types: {
      application: { resource: 'inspection', parameters: { office: 'Málaga' }, resultType: 'inspection' },
      question: {},
    },
  });
  for (const type of ['application', 'question', 'constructor']) {
    await owner.send(channel, application(1), { ...xml, type });
  }
  const received = await read(3);
  expect(received.map((message) => [message.type, message.contentType, message.text()])).toEqual([
    ['inspection', 'application/xml', inspection(1, 'Málaga')],
    ['question', 'application/xml', application(1)],
    ['constructor', 'application/json', '{"application":{"site":["1"]}}'],
  ]);
  expect(received[1].marks?.transformed).toBeUndefined();
});

test('JSON is converted before the stylesheet, and its result after it', async () => {
  const { channel, read } = await channelWith({
    resource: 'inspection',
    convert: 'json-to-xml',
    root: 'application',
  });
  await owner.send(channel, { site: 17 });
  await owner.extensions.enable(channel, 'transformation', { convert: 'xml-to-json', arrays: 'repeated' });
  await owner.send(channel, application(18), xml);
  const [first, second] = await read(2);
  expect(first.text()).toBe(inspection(17));
  expect(second.json()).toEqual({ inspection: { $: { office: 'none' }, site: '18' } });
});

test('a faulty document is rejected with line and cause, and the next one passes', async () => {
  const { channel, read } = await channelWith({ resource: 'inspection' });
  await expect(owner.send(channel, '<application>\n<site></application>', xml)).rejects.toMatchObject({
    code: 'rejected',
    details: {
      rejectedBy: 'transformation',
      errors: [{ field: 'line 2', message: expect.stringContaining('mismatch') }],
    },
  });
  await expect(owner.send(channel, '<invoice/>', xml)).rejects.toThrow('Expected an application');
  await owner.send(channel, application(1), xml);
  expect((await read(1))[0].text()).toBe(inspection(1));
});

test('a message on which the stylesheet fails is held with the reason', async () => {
  const { channel } = await channelWith({ resource: 'inspection' });
  const { id, status } = await owner.send(channel, '<bug/>', xml);
  expect(status).toBe('held');
  expect(await all(owner.held.list(channel))).toMatchObject([
    { id, reason: expect.stringMatching(/main.xsl.*Division by zero/) },
  ]);
});

test('a stylesheet that does not end is stopped, and other channels flow', async () => {
  await install(
    'endless',
    rootTemplate('<xsl:value-of select="sum((1 to 99999) ! sum((1 to 99999) ! (. mod 7)))"/>'),
  );
  const slow = await channelWith({ resource: 'endless', timeLimitSeconds: 1 });
  const quick = await channelWith({ resource: 'inspection' });
  const stopped = owner.send(slow.channel, '<a/>', xml);
  await owner.send(quick.channel, application(1), xml);
  expect((await quick.read(1))[0].text()).toBe(inspection(1));
  const { id } = await stopped;
  const held = [{ id, reason: expect.stringContaining('longer than its limit of 1000 ms') }];
  await eventually(async () => expect(await all(owner.held.list(slow.channel))).toMatchObject(held));
});

test('a channel keeps the version that it pinned until its owner names another', async () => {
  await install('versioned', rootTemplate('<first/>'));
  const { channel, read } = await channelWith({ resource: 'versioned' });
  await install('versioned', rootTemplate('<second/>'));
  await owner.send(channel, '<a/>', xml);
  await owner.extensions.enable(channel, 'transformation', { resource: 'versioned' });
  await owner.send(channel, '<a/>', xml);
  expect((await read(2)).map((message) => message.text())).toEqual(['<first/>', '<second/>']);
});

test('bad settings are refused, naming the field', async () => {
  const { name: channel } = await owner.channels.create({ name: unique('applications') });
  await owner.resources.upload('form', { entry: 'form.json', files: { 'form.json': '{"type":"object"}' } });
  for (const [settings, cause] of [
    [{}, 'resource is required'],
    [{ resource: 'form' }, 'resource must be a stylesheet'],
    [{ types: { a: { resource: 'absent' } } }, 'types.a.resource'],
    [{ convert: 'json-to-xml', root: 'two words' }, 'root must be the name'],
    [{ convert: 'xml-to-json', parameters: { a: '1' } }, 'parameters need a stylesheet'],
    [{ resource: 'inspection', parameters: { 'a b': '1' } }, 'parameters must be named'],
  ] as const) {
    await expect(owner.extensions.enable(channel, 'transformation', settings)).rejects.toThrow(cause);
  }
});

test('it passes the verifier', async () => {
  expect(await verifyExtension(transformation, { runs: 10 })).toEqual({ faults: [] });
});
