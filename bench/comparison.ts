import { MiB } from '../sdk/protocol/limits.js';
import { type Contender, measure, type Measurement, type SelfMeasuring, type Workload } from './workload.js';

export interface Row {
  title: string;
  workload: Omit<Workload, 'messages' | 'warmUpMessages'>;
}

export interface Selection {
  rounds: number;
  /** Picks the rows whose title includes it. */
  only: string;
}

const runSeconds = 3;
/** Covers compilation, and the first two seconds of new queues, in which Quayside journals bodies too. */
const warmUpSeconds = 3;
const trialBytes = 64 * MiB;

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

/**
 * Measures the contenders in turn, round after round, so that all meet the same moods of the machine.
 * A short trial sizes each one's runs, so that all run for about as long.
 */
export async function compare(
  contenders: (Contender | SelfMeasuring)[],
  { workload }: Row,
  rounds: number,
): Promise<Measurement[]> {
  const entrants = [];
  for (const contender of contenders) {
    const trial = Math.max(
      workload.inFlight,
      Math.min(Math.max(500, 5 * workload.inFlight), Math.ceil(trialBytes / workload.bodyBytes)),
    );
    const { messagesPerSecond } = await measure(contender, {
      ...workload,
      messages: trial,
      warmUpMessages: trial,
    });
    entrants.push({ contender, perSecond: Math.ceil(messagesPerSecond), runs: [] as Measurement[] });
  }
  for (let round = 0; round < rounds; round++) {
    for (const entrant of entrants) {
      const sized = {
        ...workload,
        messages: runSeconds * entrant.perSecond,
        warmUpMessages: warmUpSeconds * entrant.perSecond,
      };
      const run = await measure(entrant.contender, sized);
      entrant.runs.push(run);
      entrant.perSecond = Math.ceil(run.messagesPerSecond);
    }
  }
  return entrants.map(({ runs }) => ({
    messagesPerSecond: median(runs.map(({ messagesPerSecond }) => messagesPerSecond)),
    medianLatencyMs: median(runs.map(({ medianLatencyMs }) => medianLatencyMs)),
    slowLatencyMs: median(runs.map(({ slowLatencyMs = Number.NaN }) => slowLatencyMs)),
  }));
}

/** A line of a Markdown table: the first contender's figure, then each other's with the first's ratio to it. */
export function describeRow({ title, workload }: Row, results: Measurement[], ratios = true): string {
  const isLatency = workload.inFlight === 1;
  const figures = results.map((result) => (isLatency ? result.medianLatencyMs : result.messagesPerSecond));
  const cells = figures.map((figure, index) => {
    const text = isLatency ? `${figure.toFixed(2)} ms` : `${Math.round(figure).toLocaleString('en')}/s`;
    return index === 0 || !ratios ? text : `${text} (${((figures[0] ?? Number.NaN) / figure).toFixed(2)}×)`;
  });
  return `| ${[title, ...cells].join(' | ')} |`;
}

/** Measures the rows whose title includes `only`, and prints each as soon as it is done. */
export async function printTable(
  heading: string,
  contenders: (Contender | (SelfMeasuring & Pick<Contender, 'name'>))[],
  rows: Row[],
  { rounds, only, ratios = true }: Selection & { ratios?: boolean },
): Promise<void> {
  console.log(
    `Medians of ${rounds} runs.${ratios ? " In brackets: Quayside's figure divided by the peer's." : ''}\n`,
  );
  console.log(`| ${heading} | ${contenders.map(({ name }) => name).join(' | ')} |`);
  console.log(`|${' --- |'.repeat(contenders.length + 1)}`);
  for (const row of rows.filter(({ title }) => title.includes(only)))
    console.log(describeRow(row, await compare(contenders, row, rounds), ratios));
}
