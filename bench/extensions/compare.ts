import { compare, describeRow } from '../comparison.js';
import type { Installation } from '../installation.js';
import { quayside } from '../quayside.js';
import { type Entry, invoiceEntries, plainEntries } from './entries.js';
import { besideSlowStylesheet } from './neighbour.js';

export interface Options {
  rounds: number;
  only: string;
  /** A folder with `ubl/schema` and `ubl/docs`. */
  corpus?: string;
  scratch: string;
}

/** Measures each extension beside a bare channel with the same messages, and beside its library alone. */
export async function compareExtensions(
  installation: Installation,
  { rounds, only, corpus, scratch }: Options,
): Promise<void> {
  const invoices = corpus === undefined ? [] : await invoiceEntries(installation.admin, corpus, scratch);
  if (corpus === undefined)
    console.log('Validation and transformation need real invoices: give --corpus DIR.');
  console.log(`Medians of ${rounds} runs. In brackets: the first figure divided by this one.\n`);
  console.log(
    '| work | with the extension | a bare channel | its library alone |\n| --- | --- | --- | --- |',
  );
  for (const entry of [...plainEntries(), ...invoices].filter(({ title }) => new RegExp(only).test(title))) {
    const { variant, library } = entry;
    const bare = quayside(installation, { optionsFor: (number) => variant.optionsFor?.(number) ?? {} });
    const contenders = [
      quayside(installation, variant),
      { ...bare, passesUnchanged: true },
      ...(library ? [library] : []),
    ];
    console.log(describeRow(entry, await compare(contenders, entry, rounds)));
  }

  const plain: Entry = {
    title: 'a bare channel',
    variant: {},
    workload: { bodyBytes: 1024, subscribers: 1, inFlight: 1 },
  };
  if (!new RegExp(only).test('neighbours')) return;
  console.log('\n| one at a time | beside a slow stylesheet | alone |\n| --- | --- | --- |');
  for (const { title, variant, workload } of [
    plain,
    ...invoices.filter(({ title }) => title.endsWith('invoices')),
  ]) {
    const row = { title, workload: { ...workload, inFlight: 1 } };
    const contender = quayside(installation, variant);
    console.log(
      describeRow(
        row,
        await compare([await besideSlowStylesheet(installation, contender), contender], row, rounds),
      ),
    );
  }
}
