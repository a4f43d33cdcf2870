import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { connect, type Gateway } from '../../sdk/index.js';
import { KiB } from '../../sdk/protocol/limits.js';
import type { Row } from '../comparison.js';
import { isOrdinary, readInvoices } from '../invoices.js';
import { newChannel, password, type Variant } from '../quayside.js';
import type { Specimen } from '../workload.js';
import { Library } from './library.js';
import { mapping } from './stylesheets.js';

/** One extension at work, and its library, if it has one, doing the same alone. */
export interface Entry extends Row {
  variant: Variant;
  library?: Library;
}

const small = { bodyBytes: KiB, subscribers: 1, inFlight: 2000 };

function enabling(name: string, settings = {}): Variant {
  return { prepare: (owner, channel) => owner.extensions.enable(channel, name, settings) };
}

/** Cases of four messages each. */
const inCases: Variant = {
  optionsFor: (number) => ({
    correlationId: `case-${number >> 2}`,
    type: number % 4 === 0 ? 'opening' : 'step',
  }),
};

const overLink: Variant = {
  async enter(owner, channel) {
    const target = await newChannel(owner, []);
    await owner.extensions.enable(target, 'composition', { to: [channel] });
    return { target };
  },
};

const asAlliance: Variant = {
  async enter(owner, channel, url) {
    const { name } = await owner.alliances.found({ name: randomUUID() });
    await owner.subscriptions.set(channel, name, { right: 'write', moderation: 'none' });
    return { sender: await connect({ url, member: owner.member, password, actingAs: name }) };
  },
};

export function plainEntries(): Entry[] {
  const steps = { opening: { type: 'opening' }, step: { type: 'step' } };
  const when = 'json.amount > 100000.0';
  const specimens = Array.from({ length: 100 }, (_, amount): Specimen => {
    const body = Buffer.from(JSON.stringify({ amount, note: randomBytes(750).toString('base64') }));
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
    { title: 'composition, a link', variant: overLink },
    { title: 'alliances, sending as one', variant: asAlliance },
    {
      title: 'signing',
      variant: { ...enabling('signing'), hasKeys: true },
      library: new Library('signing'),
    },
    {
      title: 'encryption',
      variant: { ...enabling('encryption'), hasKeys: true, optionsFor: () => ({ sign: false }) },
      library: new Library('encrypting'),
    },
  ];
  const policy: Entry = {
    title: 'policy, a rule on JSON',
    workload: { ...small, specimens },
    variant: {
      ...enabling('policy', { rules: [{ name: 'large', when, action: 'reject' }] }),
      optionsFor: () => ({ contentType: 'application/json' }),
    },
    library: new Library('evaluating', when),
  };
  return [...entries.map((entry) => ({ ...entry, workload: small })), policy];
}

/** The corpus has the UBL 2.1 schemas in `ubl/schema`. */
export async function invoiceEntries(admin: Gateway, corpus: string, scratch: string): Promise<Entry[]> {
  const invoices = await readInvoices(corpus);
  const schema = { folder: join(corpus, 'ubl', 'schema'), entry: 'maindoc/UBL-Invoice-2.1.xsd' };
  await admin.resources.upload('invoice', schema);
  await admin.resources.upload('mapping', { entry: 'mapping.xsl', files: { 'mapping.xsl': mapping } });
  const entriesFor = async (name: string, resource: string, library: Library): Promise<Entry[]> => {
    const results = await library.resultsOf(invoices);
    const all = invoices.map((body, index) => ({ body, expected: results[index] ?? body }));
    const sets = {
      invoices: all.filter(({ body }) => isOrdinary(body)),
      'invoices with PDFs too': all,
    };
    return Object.entries(sets).map(([title, specimens]) => ({
      title: `${name}, ${title}`,
      workload: { ...small, inFlight: specimens === all ? 500 : 2000, specimens },
      variant: { ...enabling(name, { resource }), optionsFor: () => ({ contentType: 'application/xml' }) },
      library,
    }));
  };
  return [
    ...(await entriesFor(
      'validation',
      'invoice',
      new Library('validating', join(schema.folder, schema.entry)),
    )),
    ...(await entriesFor('transformation', 'mapping', new Library('transforming', mapping, scratch))),
  ];
}
