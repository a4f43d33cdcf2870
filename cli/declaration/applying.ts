import { QuaysideError } from '../../sdk/protocol/errors.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Client } from '../client/client.js';
import { exitCodes, Failure, failureOf } from '../terminal/failure.js';
import { counted } from '../terminal/words.js';
import type { Change, Plan, PlanOptions } from './plan.js';
import { planFor } from './planning.js';

const signs = { add: '+', change: '~', remove: '-' };

export async function diff(client: Client, file: string, options: PlanOptions): Promise<void> {
  const plan = await planFor(client, file, options);
  const { changes, kept } = sortOut(plan);
  const { output } = client;
  if (output.isJson)
    await output.details({ changes: changes.map(present), kept: kept.map(present), unseen: plan.unseen }, {});
  else for (const change of changes) await output.done({}, ...linesOf(change));
  output.note(changes.length === 0 ? 'No differences.' : `${counted(changes.length, 'difference')}.`);
  tellOfRest(plan, kept);
  if (changes.length > 0) process.exitCode = exitCodes.differs;
}

export async function apply(client: Client, file: string, options: PlanOptions): Promise<void> {
  const plan = await planFor(client, file, options);
  const { changes, kept } = sortOut(plan);
  const made = changes.filter((change) => !change.left);
  const left = changes.filter((change) => change.left);
  const { output } = client;
  // A reader that has gone away is no reason to stop half-way.
  const show = (change: Change): Promise<void> | undefined =>
    output.isJson ? undefined : output.done({}, ...linesOf(change)).catch(ignore);

  for (const [done, change] of made.entries()) {
    await change.make().catch((error: unknown) => {
      throw failureAt(
        plan,
        change,
        error,
        `${done} of ${counted(made.length, 'change')} had been made. Apply again to go on from there.`,
      );
    });
    await show(change);
  }
  for (const change of left) await show(change);
  if (output.isJson)
    await output.details(
      { made: made.map(present), left: left.map(present), kept: kept.map(present), unseen: plan.unseen },
      {},
    );

  output.note(made.length === 0 ? 'Nothing was changed.' : `Made ${counted(made.length, 'change')}.`);
  if (plan.isAdministrator && plan.planned.members.all.length > 0)
    output.note('New members have no password yet. Run: quayside members invite MEMBER...');
  tellOfRest(plan, kept);
  if (left.length === 0) return;
  output.note(`${counted(left.length, 'change')} left: those who are named apply the same file.`);
  process.exitCode = exitCodes.differs;
}

function sortOut({ changes, options }: Plan): { changes: Change[]; kept: Change[] } {
  const isKept = ({ action }: Change): boolean => action === 'remove' && !options.prune;
  return { changes: changes.filter((change) => !isKept(change)), kept: changes.filter(isKept) };
}

function tellOfRest({ client: { output }, unseen }: Plan, kept: Change[]): void {
  if (kept.length > 0)
    output.note(`Kept, though not in the file: ${kept.length}. To see what, run diff with --prune.`);
  if (unseen > 0)
    output.note(`Entries of others that you cannot see into, and that were not compared: ${unseen}`);
}

function linesOf({ action, subject, details = [], left }: Change): string[] {
  return [
    `${signs[action]} ${subject}${left ? `  (left ${left})` : ''}`,
    ...details.map((line) => `    ${line}`),
  ];
}

function present({ action, subject, details = [], path, left }: Change): object {
  return { action, subject, details, path, left };
}

function failureAt(plan: Plan, { path, subject }: Change, error: unknown, progress: string): Failure {
  const { kind, message, notes } = failureOf(error);
  const field = error instanceof QuaysideError ? error.details.errors?.[0]?.field : undefined;
  return new Failure(kind, `${plan.faults.file.placeOf(path, field)}: ${subject}: ${message}`, [
    ...notes,
    progress,
  ]);
}
