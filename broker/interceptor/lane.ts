import type { Batch } from '../../sdk/protocol/batch.js';
import { messageOf, unavailable } from '../../sdk/protocol/errors.js';
import { Bell, ignore } from '../../sdk/protocol/waiting.js';
import { silence } from '../amqp/line.js';
import type { Queue } from '../amqp/topology.js';
import type { Lease } from '../cluster/lease.js';
import type { Resident } from '../cluster/residents.js';
import type { Core } from '../core.js';
import { resolvePostponed } from '../journal/notices.js';
import { AwaitedReplies } from '../replies/awaited.js';
import { Docket } from './docket.js';
import { FanOut } from './fan-out.js';
import { Inheritance } from './inheritance.js';
import { Inlet } from './inlet.js';
import { type Due, Interceptor, type LaneCommons, type Round } from './interceptor.js';
import { Probation, replace } from './probation.js';
import { Shortcut } from './shortcut.js';
import type { SubmissionLabel, Verdicts } from './submission.js';

const idleMs = 60_000;
/** Under load, the next round stores the confirmations anyway. */
const storeConfirmsAfterMs = 5;

/** Runs an interceptor between one owner queue and the fan-out exchanges of its channels. */
export class Lane implements Resident<Lane['calls']> {
  isStopped = false;
  private readonly bell = new Bell();
  private readonly toClose: { close(): void }[] = [];
  private readonly probation: Probation;
  private readonly shortcut: Shortcut;
  private readonly inheritance: Inheritance;
  /** Only mailboxes have one. */
  private readonly replies: AwaitedReplies | undefined;
  private inlet: Inlet | undefined;
  private interceptor: Interceptor | undefined;
  private unacknowledged: { judgements: Round['judgements']; acknowledge: () => void }[] = [];
  private readonly toAnnounce = new Set<number>();
  private readonly docket = new Docket();
  private due: Due = { rows: true, alarms: false };
  private activeAt = performance.now();

  readonly calls = {
    /** Says that a parcel is on its way. */
    touch: (): void => {
      this.activeAt = performance.now();
      this.inlet?.expect();
    },
    announce: (channelId: number): void => {
      this.toAnnounce.add(channelId);
      this.bell.ring();
    },
    /** Says that a transaction has left pending rows, which the sender's next messages must not overtake. */
    expectRows: ({ channelId, senderId }: { channelId: number; senderId: number }): void => {
      this.interceptor?.noteWaiting(channelId, senderId);
      this.expectDue({ rows: true, alarms: false });
    },
    collect: async (collection: Parameters<AwaitedReplies['collect']>[0]): Promise<{ batches: Batch[] }> => {
      const batches = await this.replies?.collect(collection);
      if (!batches || this.isStopped) throw unavailable('The work was interrupted');
      return { batches };
    },
  };

  constructor(
    private readonly core: Core,
    readonly lease: Lease,
    private readonly commons: LaneCommons,
    /** Queues that may have kept a run of this lane waiting. The next run takes them out, and deals with them. */
    private readonly suspects: Queue[],
  ) {
    this.shortcut = new Shortcut(commons.takers);
    this.inheritance = new Inheritance(core);
    this.probation = new Probation(core, (error) => this.fail(error));
    this.toClose.push(this.probation);
    const isForMailboxes = lease.key < 0;
    if (isForMailboxes) {
      this.replies = new AwaitedReplies(core.database, lease.key, (error) => this.fail(error));
      this.toClose.push(this.replies);
    }
    this.run()
      .catch((error: unknown) => this.fail(error))
      .finally(() => this.toClose.forEach((part) => part.close()));
  }

  get isIdle(): boolean {
    const isEmpty = !this.hasWork && this.unacknowledged.length === 0 && (this.replies?.isEmpty ?? true);
    return performance.now() - this.activeAt > idleMs && isEmpty;
  }

  expectDue({ rows, alarms }: Due): void {
    this.due = { rows: rows || this.due.rows, alarms: alarms || this.due.alarms };
    this.bell.ring();
  }

  stop(): void {
    this.isStopped = true;
    this.toClose.forEach((part) => part.close());
    this.bell.ring();
  }

  private get hasWork(): boolean {
    const hasParcels = this.inlet?.hasParcels === true || !this.docket.isEmpty;
    return hasParcels || this.due.rows || this.due.alarms || this.toAnnounce.size > 0;
  }

  private fail(error: unknown): void {
    if (this.isStopped) return;
    this.core.log.warn('An interceptor stopped, and will start again', {
      lane: this.lease.key,
      cause: messageOf(error),
    });
    const ownerQueue = this.core.rabbit.topology.ownerQueue(this.lease.key);
    if (error === silence) this.suspects.push(...(this.inlet ? this.probation.readerQueues : [ownerQueue]));
    this.stop();
  }

  private async run(): Promise<void> {
    const { rabbit } = this.core;
    if (this.suspects.length > 0) await replace(this.core, this.suspects.splice(0));
    const publisher = await rabbit.openPublisher((fault) => this.fail(fault));
    this.toClose.push(publisher);
    const fanOut = new FanOut(this.core, publisher, this.probation, this.shortcut, () => this.bell.ring());
    const interceptor = (this.interceptor = new Interceptor(this.core, this.lease, fanOut, this.commons));
    await this.replies?.ready;
    await interceptor.load({ lane: this.lease.key });
    const inlet = new Inlet(this.core, this.lease, publisher, this.bell, (fault) => this.fail(fault));
    this.toClose.push(inlet);
    await inlet.open();
    this.inlet = inlet;
    if (interceptor.unsettled.size > 0) {
      await this.inheritance.publishStored(interceptor, fanOut);
      await inlet.probe();
    }

    while (await this.awaitWork(interceptor)) {
      await this.processRound(interceptor, fanOut);
      for (const channelId of this.toAnnounce) {
        this.toAnnounce.delete(channelId);
        await interceptor.load({ channelIds: [channelId] });
        await fanOut.announce(interceptor.head(channelId));
      }
    }
  }

  private async awaitWork(interceptor: Interceptor): Promise<boolean> {
    let storeAt = Infinity;
    while (!this.isStopped) {
      this.inheritance.giveUpLost(interceptor, (channelId) => this.toAnnounce.add(channelId));
      const now = performance.now();
      if (interceptor.hasConfirmsToStore) storeAt = Math.min(storeAt, now + storeConfirmsAfterMs);
      if (this.hasWork || now >= storeAt) return true;
      await this.bell.next(Math.min(storeAt - now, interceptor.unsettled.size > 0 ? 1000 : Infinity));
    }
    return false;
  }

  private async processRound(interceptor: Interceptor, fanOut: FanOut): Promise<void> {
    const { chains, view } = this.core;
    const { docket, due } = this;
    const parcels = this.inlet?.take() ?? [];
    this.due = { rows: false, alarms: false };
    this.activeAt = performance.now();
    await view.catchUp(Math.max(0, ...parcels.map(({ label }) => label.version)));
    docket.add(parcels);
    const submissions = docket.take(interceptor.portion.size, (channelId) => {
      const { hasSteps, recorders } = chains.on(channelId);
      return hasSteps || recorders.length > 0;
    });
    const round = await interceptor.round(submissions, due);
    const judged = docket.settle(round.judgements);
    for (const { channel, relayed } of round.plans)
      for (const batch of relayed) this.replies?.add({ channelId: channel.id, batch });

    // A round with pending rows waits for its confirms, and must not wait for readers.
    const way = round.due.rows ? 'queues' : 'shortcut';
    const confirms = Promise.all(
      round.plans.map(({ head, publications }) => fanOut.publish(head, publications, way)),
    );
    confirms.catch((error: unknown) => this.fail(error));
    if (round.sawNew || judged.some(({ parcel }) => parcel.isOwnProbe)) this.inheritance.noteCaughtUp();
    for (const { parcel, judgements } of judged) {
      this.unacknowledged.push({ judgements, acknowledge: parcel.acknowledge });
      if (judgements.length > 0) this.report(parcel.label, judgements).catch(ignore);
    }
    this.acknowledgeConfirmed();
    if (this.inlet?.isCrowded) this.shortcut.hurry();
    // Prefetch does not hold pending rows back, so this does.
    if (round.due.rows) await confirms;
    this.expectDue(round.due);
  }

  private async report({ gateway, ticket }: SubmissionLabel, judgements: Round['judgements']): Promise<void> {
    const verdicts: Verdicts = { ticket, outcomes: judgements.map(({ outcomes }) => outcomes) };
    const wasAwaited = await this.core.peers.call<boolean>(gateway, 'verdicts', verdicts).catch(() => false);
    const notices = judgements.flatMap(({ postponed }) => postponed);
    await resolvePostponed(this.core.database, notices, wasAwaited ? 'cancel' : 'send');
  }

  private acknowledgeConfirmed(): void {
    this.unacknowledged = this.unacknowledged.filter(({ judgements, acknowledge }) => {
      const isSafe = judgements.every(({ head, lastSequence }) => lastSequence <= head.storedThrough);
      if (isSafe) acknowledge();
      return !isSafe;
    });
  }
}
