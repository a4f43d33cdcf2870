import type { Trial } from '../../extensions/engine/trial.js';
import { headerWeight, sliceBatch } from '../../sdk/protocol/batch.js';
import type { Problem } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Core } from '../core.js';
import { Head, isInLine } from '../interceptor/head.js';
import { makePass, type Pass } from '../interceptor/pass.js';
import type { ChannelPlan } from '../interceptor/plan.js';
import { copyOf, loadPrecedents, type Precedents } from '../interceptor/precedents.js';
import type { Submission } from '../interceptor/submission.js';
import type { Waiting } from '../journal/pending.js';
import { loadMessages, streamOf } from './parts.js';

/** What the interceptors would make of a transaction's messages, as things stand. Its sequences mean nothing. */
export interface Hearing extends Pass {
  trial: Trial;
  submissions: Submission[];
  /** As they were before it. */
  precedents: Precedents;
  /** Makes the pass anew, with what the trial has learnt since. It waits for nothing. */
  again(): Hearing;
}

export interface Refusal {
  /** The first message that cannot be committed. */
  message: Submission;
  problem: Problem;
}

/** A transaction's messages in their order, as if they were sent now. */
export async function loadSubmissions({ database, view }: Core, id: string): Promise<Submission[]> {
  const runs: { bytes: number; rows: Awaited<ReturnType<typeof loadMessages>> }[] = [];
  for (const row of await loadMessages(database, id)) {
    const run = runs.at(-1);
    const last = run?.rows.at(-1);
    const bytes = headerWeight(row.header) + row.body.length;
    const continues = last?.channelId === row.channelId && last.senderId === row.senderId;
    if (run && continues && run.bytes + bytes <= limits.parcelBytes) {
      run.rows.push(row);
      run.bytes += bytes;
    } else {
      runs.push({ bytes, rows: [row] });
    }
  }
  const sentAt = Date.now();
  return runs.flatMap(({ rows }) =>
    rows.slice(0, 1).map(({ channelId, senderId, number }) => ({
      channelId,
      sender: view.member(senderId).name,
      senderId,
      sentAt,
      stream: streamOf(id, senderId, channelId),
      number,
      after: 0,
      sequence: 0,
      headers: rows.map(({ header }) => header),
      sizes: rows.map(({ body }) => body.length),
      bodies: Buffer.concat(rows.map(({ body }) => body)),
    })),
  );
}

/** Takes messages through duplicates, rights, moderation and every step, with the interceptor's own code. */
export async function hear(core: Core, trial: Trial, submissions: Submission[]): Promise<Hearing> {
  const [precedents, inLine] = await Promise.all([
    loadPrecedents(core.database, submissions, () => 0),
    loadSendersInLine(core, submissions),
  ]);
  const lane = {
    head: (channelId: number) => {
      const senders = inLine.filter((row) => row.channelId === channelId).map(({ senderId }) => senderId);
      return new Head(channelId, 0, 0, new Set(senders));
    },
    isOnProbation: () => false,
  };
  const work = { submissions, releases: [], alarms: [], providers: new Set<number>() };
  const pass = (): Hearing => ({
    ...makePass(core, lane, trial, work, copyOf(precedents)),
    trial,
    submissions,
    precedents,
    again: () => trial.pass(pass),
  });
  return trial.settle(pass);
}

export function refusalOf(
  { submissions, judgements, plans }: Hearing,
  allowsHeld: boolean,
): Refusal | undefined {
  const refusing = (number: number, problem: Problem): Refusal | undefined => {
    const batch = submissions.findLast((submission) => submission.number <= number);
    return batch && { message: sliceBatch(batch, number - batch.number, number - batch.number + 1), problem };
  };
  let number = 0;
  for (const outcome of judgements.flatMap(({ outcomes }) => outcomes)) {
    if (outcome.status === 'rejected') return refusing(number, outcome.problem);
    number += outcome.count;
  }
  for (const plan of plans) {
    for (const waiting of plan.waiting) {
      const problem = whyNotFinal(plan, waiting, allowsHeld);
      if (problem) return refusing(waiting.batch.number, problem);
    }
  }
  return undefined;
}

/** A message that waits could be refused after the commit. Why a step has held one is for the owner alone to know. */
function whyNotFinal(
  { channel, chain }: ChannelPlan,
  { approved, heldBy, stage }: Waiting,
  allowsHeld: boolean,
): Problem | undefined {
  const hasFailed = stage !== undefined;
  if (hasFailed)
    return {
      code: 'rejected',
      rejectedBy: heldBy,
      detail: `The extension ${heldBy ?? ''} failed on the message`,
    };
  if (allowsHeld || (approved && !chain.enablements.some(({ extension }) => 'publish' in extension)))
    return undefined;
  const judge = approved ? 'wait, and then pass the extensions' : 'be held for the owner';
  const detail = `The message would ${judge} of ${channel.name}, and so might be refused after the commit. Begin the transaction with allowHeld to accept that`;
  return { code: 'rejected', rejectedBy: 'moderation', detail };
}

/** Rows of earlier transactions need nothing but their numbers, and keep their place by their position. */
function loadSendersInLine(
  { database }: Core,
  submissions: Submission[],
): Promise<{ channelId: number; senderId: number }[]> {
  return database.query(
    `SELECT "channelId", "senderId"
     FROM (SELECT DISTINCT * FROM unnest($1::integer[], $2::integer[])) AS line ("channelId", "senderId")
     WHERE EXISTS (SELECT FROM pending
       WHERE channel_id = "channelId" AND sender_id = "senderId" AND stage <> 'committed' AND ${isInLine})`,
    [submissions.map(({ channelId }) => channelId), submissions.map(({ senderId }) => senderId)],
  );
}
