import type { Caller } from '../../platform/http/route.js';
import {
  type Timeline,
  type TimelineEvent,
  type TrackedMessage,
  trackingLimits,
} from '../../sdk/protocol/api/tracking.js';
import type { Host } from '../built-in.js';
import type { Past, Traced } from './journal-port.js';
import { copyKey, findMessages } from './keys.js';
import { sightingsOf } from './observing.js';
import { type Run, runsAbout } from './runs.js';

/**
 * An owner knows all. A sender is not told why its message was held, nor an administrator the reason for any verdict,
 * which may quote the body. A recipient knows only what concerns itself.
 */
type Standpoint = 'owner' | 'sender' | 'administrator' | 'recipient';

/** The message's original and all copies of that, also those that came by way of one that the caller cannot see. */
export async function timelineOf(host: Host, caller: Caller, message: Traced): Promise<Timeline> {
  const most = trackingLimits.messagesPerTimeline;
  const family = new Map((await lineOf(host, message)).map((member) => [member.tracking.id, member]));
  let truncated = false;
  // A map's iterator also visits what is added meanwhile.
  for (const id of family.keys()) {
    for (const copy of await findMessages(host, copyKey(id), { after: 0, take: most })) {
      if (family.has(copy.id)) continue;
      truncated = family.size >= most;
      if (truncated) break;
      const found = await host.journal.find(copy.id);
      if (found) family.set(copy.id, found);
    }
    if (truncated) break;
  }
  const hopsOf = ({ header }: Traced): number => header.marks?.via?.hops ?? 0;
  const inOrder = [...family.values()].sort((one, other) => hopsOf(one) - hopsOf(other));
  return { messages: await describeAll(host, caller, inOrder), truncated };
}

/** Leaves out those that the caller may not know of. */
export async function describeAll(host: Host, caller: Caller, messages: Traced[]): Promise<TrackedMessage[]> {
  const described = [];
  for (const message of messages) {
    const standpoint = await standpointOf(host, caller, message);
    if (standpoint) described.push(await describe(host, caller, standpoint, message));
  }
  return described;
}

export async function standpointOf(
  host: Host,
  caller: Caller,
  message: Traced,
): Promise<Standpoint | undefined> {
  if (caller.id === host.directory.ownerIdOf(message.channelId)) return 'owner';
  if (caller.id === message.senderId) return 'sender';
  if (caller.isAdministrator) return 'administrator';
  return (await message.mayBeSeenBy(caller.id)) ? 'recipient' : undefined;
}

/** From the original down to the message itself. */
async function lineOf(host: Host, message: Traced): Promise<Traced[]> {
  const originalId = message.header.marks?.via?.id;
  const original = originalId === undefined ? undefined : await host.journal.find(originalId);
  return original ? [...(await lineOf(host, original)), message] : [message];
}

async function describe(
  host: Host,
  caller: Caller,
  standpoint: Standpoint,
  traced: Traced,
): Promise<TrackedMessage> {
  const recipients = traced.recipients.filter(
    ({ memberId }) => standpoint !== 'recipient' || memberId === caller.id,
  );
  const message = { ...traced, recipients };
  const { type = null, correlationId = null, marks: { via, actingMember } = {} } = message.header;
  const past = await host.journal.pastOf(message);
  const runs = await runsAbout(host.database, message.span);
  const verdicts = (runs.length > 0 ? runs : past.verdicts).flatMap((run) =>
    eventsOf(run, standpoint, message),
  );
  const troubles = new Map([...past.endings, ...past.failures].map((trouble) => [trouble.readerId, trouble]));
  return {
    ...message.tracking,
    reason: standpoint === 'administrator' ? undefined : message.tracking.reason,
    recipients: recipients.map(({ readerId, memberId, member, status, reason }) => {
      const { attempts, error } = troubles.get(readerId) ?? {};
      // A handler's error may quote the message, or the subscriber's own data.
      const shownError = memberId === caller.id ? error : null;
      return { member, status, reason, attempts: attempts ?? undefined, error: shownError ?? undefined };
    }),
    type,
    correlationId,
    actingMember,
    copyOf:
      via?.id === undefined ? undefined : { id: via.id, channel: via.channel, extension: via.extension },
    // The time of sending is by a gateway's clock and the others by the database's, so it is not sorted with them.
    events: [
      { at: message.tracking.sentAt, event: 'sent' },
      ...[...verdicts, ...(await deliveryEvents(host, message, past))].sort((one, other) =>
        one.at.localeCompare(other.at),
      ),
    ],
  };
}

function eventsOf(
  run: Pick<Run, keyof Past['verdicts'][number]>,
  standpoint: Standpoint,
  { recipients }: Traced,
): TimelineEvent[] {
  const at = run.at.toISOString();
  if (run.redrivenTo !== null) {
    const concerned = recipients.filter(({ readerId }) => readerId === run.redrivenTo);
    return concerned.map(({ member }) => ({ at, event: 'redriven', member }));
  }
  if (standpoint === 'recipient' && run.status !== 'published') return [];
  const mayKnowWhy = standpoint === 'owner' || (standpoint === 'sender' && run.status !== 'held');
  const reason = mayKnowWhy ? run.reason : null;
  return [{ at, event: run.status, by: run.by ?? undefined, reason: reason ?? undefined }];
}

/** Only tracking sees when a message is handed out and acknowledged; other endings are dated on any channel. */
async function deliveryEvents(
  { database }: Host,
  message: Traced,
  { endings }: Past,
): Promise<TimelineEvent[]> {
  const byReader = new Map(message.recipients.map((recipient) => [recipient.readerId, recipient]));
  const sightings = await sightingsOf(database, message);
  const seen = sightings.flatMap(({ readerId, kind, at: time }): TimelineEvent[] => {
    const { member, status = 'pending', reason } = byReader.get(readerId) ?? {};
    const at = time.toISOString();
    if (kind === 'settled')
      return ['pending', 'delivered'].includes(status) ? [] : [{ at, event: status, member, reason }];
    // Handing out also passes over messages that have ended unseen.
    const wasHanded = ['delivered', 'acknowledged', 'dead-lettered'].includes(status);
    return wasHanded ? [{ at, event: 'delivered', member }] : [];
  });
  const told = new Set(seen.map(({ event, member }) => `${event} ${member ?? ''}`));
  const ended = endings.flatMap(({ readerId, status, reason, at }): TimelineEvent[] => {
    const member = byReader.get(readerId)?.member ?? '';
    return told.has(`${status} ${member}`) ? [] : [{ at: at.toISOString(), event: status, member, reason }];
  });
  return [...seen, ...ended];
}
