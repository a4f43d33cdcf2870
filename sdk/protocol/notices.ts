import type { RouterNotices } from './api/router.js';
import type { WebhooksNotices } from './api/webhooks.js';
import type { FeedsNotices } from './api/feeds.js';
import type { FiltersNotices } from './api/filters.js';
import type { AlliancesNotices } from './api/alliances.js';
import type { CredentialsNotices } from './api/credentials.js';
import type { RecipientStatus } from './api/messages.js';
import type { ProcessNotices } from './api/process.js';
import type { Failure } from './exchange.js';
import type { Request } from './api/requests.js';
import type { TrackingNotices } from './api/tracking.js';

/** The sender of every notice. No member can take this name. */
export const noticeSender = 'quayside';

/** A notice about many messages gives their number, and names this many at most. */
export const idsPerNotice = 100;

interface AboutMessages {
  channel: string;
  count: number;
  ids: string[];
}

/** The JSON body of each type of message that the gateway itself sends. */
export interface Notices
  extends
    CredentialsNotices,
    FeedsNotices,
    FiltersNotices,
    RouterNotices,
    WebhooksNotices,
    TrackingNotices,
    ProcessNotices,
    AlliancesNotices {
  /** `ids` are of the messages that are now held; there are none if it failed when woken. */
  'quayside.extension.failed': AboutMessages & { extension: string; reason: string };
  'quayside.extension.lapsed': { channel: string; extension: string; reason: string };
  'quayside.request.made': Request;
  'quayside.request.decided': Request;
  'quayside.channel.handed-over': { channel: string; from: string; to: string; by: string };
  'quayside.message.held': AboutMessages & { sender: string };
  'quayside.message.held-reminder': { channel: string; count: number; oldestSentAt: string };
  'quayside.message.rejected': AboutMessages & { rejectedBy: string; moderator?: string; reason: string };
  /** `recipient` is null for messages that ended while they were held. */
  'quayside.message.undelivered': AboutMessages & {
    recipient: string | null;
    status: RecipientStatus;
    reason: string;
  };
  /** Comes as an error reply to the request. */
  'quayside.message.unanswered': Failure;
  'quayside.subscription.gap': { channel: string; member: string; count: number };
  'quayside.subscription.stalled': {
    channel: string;
    member: string;
    messages: number;
    oldestAgeSeconds: number;
    blockingId: string;
  };
}

export type Notice = { [Type in keyof Notices]: { type: Type; body: Notices[Type] } }[keyof Notices];
