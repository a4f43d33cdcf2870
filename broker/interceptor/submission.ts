import type { Channel } from '../../admin-service/registry/entities.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import type { GatewayAddress } from '../cluster/presence.js';
import type { Core } from '../core.js';

/** A batch on its way through an owner queue. */
export interface Submission extends Batch {
  channelId: number;
  /** Passes only once the stream has got this far, so that a resend cannot be overtaken. Absent if no producer numbered it. */
  after?: number;
  /** Set by the inlet if the journal cannot have it yet. */
  isFirstSight?: boolean;
}

/** Only a producer sends anything twice; any other submission is the whole of its stream. */
export function isFromProducer({ after }: Submission): boolean {
  return after !== undefined;
}

/** The label of a parcel in an owner queue. */
export interface SubmissionLabel {
  /** Who waits for the verdicts. A parcel with no batches is a probe, and this says whose. */
  gateway: GatewayAddress;
  ticket: number;
  /** That of the lane's lease, if the same gateway had it when the parcel was made. */
  epoch?: number;
  /** The registry's, as intake saw it. */
  version: number;
}

/** The interceptor's answer to intake: the outcomes of each batch of a parcel. */
export interface Verdicts {
  ticket: number;
  outcomes: Outcome[][];
}

/** The label of a parcel in a reader's queue. */
export interface PublicationLabel {
  incarnation: number;
  /** Every message up to here was in the queue before this parcel. */
  confirmedThrough: number;
}

/** The label of a parcel without messages, which shows that a queue of either kind works, and tells it nothing. */
export function probeLabel({ presence, view }: Core, epoch?: number): SubmissionLabel & PublicationLabel {
  return {
    gateway: presence.self,
    ticket: 0,
    epoch,
    version: 0,
    incarnation: view.state.incarnation,
    confirmedThrough: 0,
  };
}

export const mailboxLanes = 4;

/** A lane is an owner queue with its interceptor. A channel has its own, but mailboxes share a few. */
export function laneOf(channel: Channel): number {
  return channel.kind === 'mailbox' ? -1 - (channel.ownerId % mailboxLanes) : channel.id;
}
