import type { Findings } from './check.js';
import type { Recovery, Resumption } from './recovery.js';

export function describeFindings({ totals, violations, examples, recoveries, passed }: Findings): string {
  const sections = [
    table(['what', 'count'], Object.entries(totals)),
    'Seconds, median / worst, until every subscriber had a new message from every sender.\n' +
      'Faults that overlap share their times; with --overlap 1, each has its own.',
    recoveryTable(recoveries),
    table(['violation', 'count'], Object.entries(violations)),
    ...examples,
    passed ? 'Passed.' : 'FAILED.',
  ];
  return sections.join('\n\n');
}

function recoveryTable(recoveries: Recovery[]): string {
  const names = [...new Set(recoveries.map(({ fault }) => fault.name))].sort();
  const rows = names.map((name) => {
    const ofKind = recoveries.filter(({ fault }) => fault.name === name);
    return [
      name,
      ofKind.length,
      spread(ofKind.map(({ fault }) => ({ seconds: (fault.at - fault.startedAt) / 1000 }))),
      spread(ofKind.map(({ sdk }) => sdk)),
      spread(ofKind.map(({ http }) => http)),
      spread(ofKind.map(({ webhook }) => webhook)),
      spread(ofKind.map(({ afterRepair }) => afterRepair)),
    ];
  });
  return table(
    [
      'fault',
      'count',
      'lasted',
      'from its start, SDK',
      'from its start, HTTP',
      'from its start, webhook',
      'from its repair',
    ],
    rows,
  );
}

function spread(times: Pick<Resumption, 'seconds'>[]): string {
  const sorted = times.map(({ seconds }) => seconds).sort((first, second) => first - second);
  return [sorted[Math.floor(sorted.length / 2)], sorted.at(-1)]
    .map((seconds) => seconds?.toFixed(1))
    .join(' / ');
}

function table(heading: string[], rows: (string | number)[][]): string {
  return [heading, heading.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
