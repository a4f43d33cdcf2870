import type { RouterMark, RouterNotices } from '../../sdk/protocol/api/router.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import type { Context, Message, Verdict } from '../contract.js';
import { Matching } from './matching.js';
import { pause } from './pauses.js';
import type { Settings } from './settings.js';

/** The owner hears of one dead letter in this time, and finds the others in the list. */
const ownerRestMs = 3_600_000;
const ownerToldKey = 'owner-told';

/** What the mark says is recorded with the verdict, and that keeps a dead letter. */
export function routeMessage(message: Message, context: Context<Settings>): Verdict {
  const matching = new Matching(message, context);
  const { mark } = matching;
  pause(context, matching.overruns);
  forward(matching, context);
  if (mark.deadLetter === undefined) return { taken: true, mark };
  if (!message.request?.synchronous) {
    reportDeadLetter(message, context, mark.deadLetter);
    return { taken: true, mark: { ...mark, kept: true } satisfies RouterMark };
  }
  if (mark.to.length === 0) context.replyWithError('dead_lettered', mark.deadLetter);
  return { taken: true, mark };
}

export function forward({ winners }: Matching, context: Context<Settings>): void {
  for (const { service, synchronous } of winners)
    context.forward(mailboxName(service), { waits: !synchronous });
}

function reportDeadLetter({ id, sender }: Message, context: Context<Settings>, reason: string): void {
  const { channel, now, owner, state } = context;
  const told = new Set([sender]);
  if (now - ((state.get(ownerToldKey) as number | undefined) ?? 0) >= ownerRestMs) {
    state.set(ownerToldKey, now);
    told.add(owner);
  }
  const notice: RouterNotices['quayside.router.dead-lettered'] = { channel, id, sender, reason };
  for (const member of told) context.notify(member, 'dead-lettered', notice);
}
