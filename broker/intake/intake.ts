import type { Channel, Member } from '../../admin-service/registry/entities.js';
import { forbidden, writeAccess } from '../../admin-service/registry/rights.js';
import type { Caller } from '../../platform/http/route.js';
import { type Contents, weightOf } from '../../sdk/protocol/batch.js';
import { invalid, QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { checkBodySize, checkHeader, type Header } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Outcome, SendAnswer } from '../../sdk/protocol/operations.js';
import type { Core } from '../core.js';
import type { Lanes } from '../interceptor/lanes.js';
import { laneOf, type Submission } from '../interceptor/submission.js';
import { keyedId, loneStream } from '../journal/identity.js';
import { observeVerdict } from '../monitoring/observing.js';
import { addressed } from '../replies/addressing.js';
import { type Answerables, Received } from '../replies/received.js';
import { Allowances } from './allowances.js';
import { Packer } from './packer.js';
import { Tickets } from './tickets.js';

/** For this long without PostgreSQL, sends are still taken, on the rights last known. */
export const offlineMs = 15 * 60_000;
const packerIdleMs = 60_000;

interface Origin extends Pick<Caller, 'actingMember'> {
  /** Where the messages stand in a producer's stream. */
  place?: Required<Pick<Submission, 'stream' | 'number' | 'after'>>;
  /** What `received` has found of the messages that they reply to. */
  answerables?: Answerables;
}

/** The one way in for messages, whichever door they came through. */
export class Intake {
  readonly allowances: Allowances;
  readonly received: Received;
  private readonly tickets = new Tickets();
  private readonly packers = new Map<number, Packer>();
  private readonly tidying = setInterval(() => this.closeIdlePackers(), packerIdleMs);

  constructor(
    private readonly core: Core,
    private readonly lanes: Lanes,
  ) {
    this.allowances = new Allowances(core);
    this.received = new Received(core);
    core.peers.handle('verdicts', this.tickets.redeem.bind(this.tickets));
  }

  /** Throws unless the member may write to the channel; for doors to call before they read a large body. */
  checkRight(sender: Member, channel: Channel): void {
    const { chains, presence, view } = this.core;
    if (presence.viewAgeMs > offlineMs)
      throw unavailable('The database has been away too long to trust known rights');
    const access = writeAccess(channel, sender, view.subscription(channel.id, sender.id));
    if (access === 'none') throw forbidden(`${sender.name} may not write to ${channel.name}`);
    const mayWait = access === 'moderated' || chains.on(channel.id).hasSteps;
    if (mayWait) this.allowances.checkStorage(sender);
  }

  /**
   * Throws at once if the messages are refused; otherwise they are in line, behind those of earlier calls.
   * The promise rejects only with a retryable error, and the messages may then be published nonetheless.
   */
  submit(sender: Member, channel: Channel, contents: Contents, origin: Origin = {}): Promise<SendAnswer> {
    this.checkRight(sender, channel);
    const { place, actingMember } = origin;
    const { headers, ids } = this.checkContents(sender, channel, contents, origin);
    const submission: Submission = {
      stream: place?.stream ?? loneStream(),
      number: place?.number ?? 0,
      after: place?.after,
      channelId: channel.id,
      sender: sender.name,
      senderId: sender.id,
      sentAt: Date.now(),
      sequence: 0,
      headers,
      sizes: contents.sizes,
      bodies: contents.bodies,
    };
    const weight = weightOf(submission);
    if (weight - contents.bodies.length > 1.1 * limits.parcelBytes)
      throw invalid('headers', 'are too large', 'too_large');
    // An ally spends its own allowance, so that founding alliances is no way around a quota.
    const spender = actingMember ? this.core.view.member(actingMember.id) : sender;
    const release = this.allowances.admit(spender, headers.length, weight);

    const lane = laneOf(channel);
    this.lanes.ensure(lane);
    const verdict = this.packerFor(lane).submit(submission).finally(release);
    observeVerdict(channel.name, submission, verdict);
    return verdict.then((outcomes) => ({
      stream: submission.stream,
      ids,
      outcomes: unlessRetryable(outcomes),
    }));
  }

  /** For messages that reach the interceptor's steps by way of a transaction: the same checks, and their headers. */
  check(sender: Member, channel: Channel, contents: Contents, origin: Origin): Header[] {
    this.checkRight(sender, channel);
    return this.checkContents(sender, channel, contents, origin).headers;
  }

  /** Resolves once all that is in a channel's owner queue has its verdict, by sending an empty batch after it. */
  async awaitEarlier(channel: Channel): Promise<void> {
    const lane = laneOf(channel);
    const stamps = { channelId: channel.id, sender: '', senderId: 0, sentAt: 0, sequence: 0 };
    const empty = { stream: '', number: 0, headers: [], sizes: [], bodies: Buffer.alloc(0) };
    this.lanes.ensure(lane);
    const [late] = await this.packerFor(lane).submit({ ...stamps, ...empty });
    if (late) throw unavailable(`Earlier messages to ${channel.name} have no verdict yet`);
  }

  close(): void {
    clearInterval(this.tidying);
  }

  private checkContents(
    sender: Member,
    channel: Channel,
    contents: Contents,
    { actingMember, answerables }: Origin,
  ): { headers: Header[]; ids: SendAnswer['ids'] } {
    const { sizes, bodies } = contents;
    if (sizes.length === 0 || sizes.length > limits.batchMessages) {
      throw invalid('batch', `must have 1 to ${limits.batchMessages} messages`);
    }
    checkBodySize(bodies.length);
    const ids: SendAnswer['ids'] = {};
    let previous: { given: Header; checked: Header } | undefined;
    let offset = 0;
    const headers = contents.headers.map((given, index) => {
      const start = offset;
      offset += sizes[index] ?? 0;
      if (!previous || previous.given !== given) {
        previous = { given, checked: checkHeader(given) };
        if (actingMember) previous.checked.marks = { actingMember: actingMember.name };
        const { reply } = previous.checked;
        if (reply)
          previous.checked = addressed(this.core.view, sender, channel, previous.checked, reply, answerables);
        if (reply && !reply.isInterim) this.received.forget(sender.id, reply.copy ?? reply.to);
      }
      if (previous.checked.idempotencyKey === undefined) return previous.checked;
      const id = keyedId(
        this.core.view.state.idSalt,
        sender.id,
        channel.id,
        previous.checked,
        bodies.subarray(start, offset),
      );
      ids[index] = id;
      return Object.assign({}, previous.checked, { idempotencyKey: undefined, fingerprint: undefined, id });
    });
    return { headers, ids };
  }

  private packerFor(lane: number): Packer {
    const packer = this.packers.get(lane) ?? new Packer(this.core, this.tickets, this.lanes, lane);
    this.packers.set(lane, packer);
    return packer;
  }

  private closeIdlePackers(): void {
    for (const [lane, packer] of this.packers) {
      if (performance.now() - packer.usedAt < packerIdleMs) continue;
      packer.close();
      this.packers.delete(lane);
    }
  }
}

function unlessRetryable(outcomes: Outcome[]): Outcome[] {
  const [first] = outcomes;
  if (first?.status === 'rejected' && first.problem.code === 'unavailable')
    throw QuaysideError.from(first.problem);
  return outcomes;
}
