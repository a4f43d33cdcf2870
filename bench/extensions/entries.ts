import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Gateway } from '../../sdk/index.js';
import { KiB } from '../../sdk/protocol/limits.js';
import type { Row } from '../comparison.js';
import { newChannel, type Variant } from '../quayside.js';
import type { Contender, Specimen } from '../workload.js';
import * as libraries from './libraries.js';
import { mapping } from './stylesheets.js';

/** One extension at work, and its library, if it has one, doing the same alone. */
export interface Entry extends Row {
  variant: Variant;
  library?: Contender;
}

const small = { bodyBytes: KiB, subscribers: 1, inFlight: 2000 };

export function enabling(name: string, settings = {}): Variant {
  return { prepare: (owner, channel) => owner.extensions.enable(channel, name, settings) };
}

/** Cases of four messages each. */
const inCases: Variant = {
  optionsFor: (number) => ({
    correlationId: `case-${number >> 2}`,
    type: number % 4 === 0 ? 'opening' : 'step',
  }),
};

async function linkTo(owner: Gateway, channel: string): Promise<string> {
  const source = await newChannel(owner, []);
  await owner.extensions.enable(source, 'composition', { to: [channel] });
  return source;
}

export async function plainEntries(): Promise<Entry[]> {
  const steps = { opening: { type: 'opening' }, step: { type: 'step' } };
  const when = 'json.amount > 100000.0';
  const specimens = Array.from({ length: 100 }, (_, amount): Specimen => {
    const body = Buffer.from(JSON.stringify({ amount, note: 'n'.repeat(1000) }));
    return { body, expected: body };
  });
  const entries: Omit<Entry, 'workload'>[] = [
    { title: 'audit', variant: enabling('audit') },
    { title: 'audit, digests only', variant: enabling('audit', { keepBodies: false }) },
    { title: 'audit, in cases', variant: { ...enabling('audit'), ...inCases } },
    { title: 'history', variant: enabling('history') },
    { title: 'tracking, in cases', variant: { ...enabling('tracking'), ...inCases } },
    { title: 'scheduling, nothing waits', variant: enabling('scheduling') },
    {
      title: 'process, in cases',
      variant: { ...enabling('process', { steps, pattern: 'opening, step{3}' }), ...inCases },
    },
    { title: 'composition, a link', variant: { prepare: linkTo } },
    {
      title: 'signing',
      variant: { ...enabling('signing'), hasKeys: true },
      library: libraries.alone('jose', await libraries.signing()),
    },
    {
      title: 'encryption',
      variant: { ...enabling('encryption'), hasKeys: true, optionsFor: () => ({ sign: false }) },
      library: libraries.alone('jose', await libraries.encrypting()),
    },
  ];
  const policy: Entry = {
    title: 'policy, a rule on JSON',
    workload: { ...small, specimens },
    variant: {
      ...enabling('policy', { rules: [{ name: 'large', when, action: 'reject' }] }),
      optionsFor: () => ({ contentType: 'application/json' }),
    },
    library: libraries.alone('cel-js', libraries.evaluating(when)),
  };
  return [...entries.map((entry) => ({ ...entry, workload: small })), policy];
}

/** `folder` has the UBL 2.1 schemas in `schema`, and invoices in `docs`; those named `edited-*` are left out. */
export async function invoiceEntries(admin: Gateway, folder: string, scratch: string): Promise<Entry[]> {
  const names = (await readdir(join(folder, 'docs'))).filter((name) => !name.startsWith('edited-'));
  const invoices = await Promise.all(names.map((name) => readFile(join(folder, 'docs', name))));
  const schema = { folder: join(folder, 'schema'), entry: 'maindoc/UBL-Invoice-2.1.xsd' };
  await admin.resources.upload('invoice', schema);
  await admin.resources.upload('mapping', { entry: 'mapping.xsl', files: { 'mapping.xsl': mapping } });
  const transform = await libraries.transforming(mapping, scratch);
  const entry = (
    name: string,
    resource: string,
    library: Contender,
    expect: (body: Buffer) => Buffer,
  ): Entry => ({
    title: `${name}, invoices`,
    workload: {
      ...small,
      inFlight: 500,
      specimens: invoices.map((body) => ({ body, expected: expect(body) })),
    },
    variant: { ...enabling(name, { resource }), optionsFor: () => ({ contentType: 'application/xml' }) },
    library,
  });
  const validate = await libraries.validating(join(schema.folder, schema.entry));
  return [
    entry('validation', 'invoice', libraries.alone('libxml2', validate), (body) => body),
    entry('transformation', 'mapping', libraries.alone('saxon-js', transform), transform),
  ];
}
