import { invalid } from '../../sdk/protocol/errors.js';
import type { Failure } from '../../sdk/protocol/exchange.js';
import { limits, MiB } from '../../sdk/protocol/limits.js';
import type { Notice } from '../../sdk/protocol/notices.js';
import { isText, mailboxName, textRule, toText } from '../../sdk/protocol/text.js';
import type { Context, Message, State } from '../contract.js';
import type { Job } from '../task.js';
import { type Content, contentOf, passedOn } from './content.js';
import type { Value } from './ledger.js';
import type { Enablement } from './enablement.js';
import type { Trial } from './trial.js';

const keyBytes = 2000;
const valueLength = 16 * MiB;
const errorCodes = ['dead_lettered', 'no_provider', 'rejected'];

/** A message for another channel: a copy, under its sender's name, or a new one. */
export interface Dispatch extends Content {
  channelId: number;
  enabledId: number;
  isCopy: boolean;
}

/** What one run of a step has done, none of which counts yet. */
export interface Effects {
  writes: Value[];
  dispatches: Dispatch[];
  notices: { to: { memberId: number }; notice: Notice }[];
  /** What it has answered a request with. */
  error?: Failure;
  /** It has asked for a finding that is not there yet, so the rest means nothing. */
  isWaiting: boolean;
}

/** What a step is called about. A `wake` step has no message. */
export interface Occasion {
  /** Unique within the trial. */
  name: string;
  subject?: Content & { message: Message };
}

/** Made once, since capturing a stack would cost more than the rest of the step. */
const notYet = new Error('The finding is not there yet; the step will run again');

export function createContext(
  trial: Trial,
  enablement: Enablement,
  { name, subject }: Occasion,
  effects: Effects,
): Context<object> {
  const { directory } = trial.surroundings;
  const dispatch = (channel: string, { header, body }: Content, isCopy: boolean): boolean => {
    const channelId = enablement.target(channel);
    if (channelId === undefined) return false;
    const cause = subject?.message ?? { channel: enablement.channel.name };
    const marked = passedOn(header, enablement, isCopy ? cause : { ...cause, id: undefined });
    effects.dispatches.push({ channelId, enabledId: enablement.id, isCopy, header: marked, body });
    return true;
  };
  let performed = 0;
  return {
    channel: enablement.channel.name,
    owner: enablement.owner.name,
    settings: enablement.settings,
    directory,
    now: trial.now,
    state: createState(trial, enablement.id, effects.writes),
    perform<Input, Finding>(job: Job<Input, Finding>, input: Input): Finding {
      if ((subject?.message.channel ?? enablement.channel.name).startsWith(mailboxName('')))
        throw new Error('Mailboxes share their interceptors, so no heavy work can be done for one');
      const result = trial.findings.find(
        `${enablement.id} ${name} ${performed++}`,
        job as Job<unknown, unknown>,
        input,
      );
      effects.isWaiting ||= !result;
      if (!result) throw notYet;
      if ('failure' in result) throw new Error(result.failure);
      return result.finding as Finding;
    },
    forward(channel, options) {
      if (!subject) throw new Error('There is no message to forward');
      const { header, body } = subject;
      const request = options?.waits && header.request && ({ ...header.request, waits: true } as const);
      return dispatch(channel, request ? { header: { ...header, request }, body } : subject, true);
    },
    replyWithError(code, reason) {
      if (!errorCodes.includes(code))
        throw invalid('The code of an error reply', `must be one of ${errorCodes.join(', ')}`);
      if (subject?.header.request)
        effects.error = {
          code,
          detail: toText(reason, limits.reasonLength),
          rejectedBy: enablement.extension.name,
        };
    },
    emit: (channel, draft) => dispatch(channel, contentOf(draft), false),
    notify(member, type, body) {
      const memberId = directory.member(member)?.id;
      const { header, body: json } = contentOf({
        type: `quayside.${enablement.extension.name}.${type}`,
        body,
      });
      const notice = { type: header.type, body: JSON.parse(json.toString()) as unknown } as Notice;
      if (memberId !== undefined) effects.notices.push({ to: { memberId }, notice });
    },
  };
}

function createState({ ledger }: Trial, enabledId: number, writes: Value[]): State {
  const write = (key: string, json: string | null, wakeAt?: number): void => {
    if (json && json.length > valueLength)
      throw invalid('A value in the state', `must not be longer than ${valueLength} characters`);
    if (wakeAt !== undefined && !(wakeAt >= 0 && wakeAt < Date.UTC(9999, 0)))
      throw invalid('wakeAt', 'is not a time');
    writes.push({
      enabledId,
      key: checkKey(key),
      json,
      wakeAt: wakeAt === undefined ? null : Math.ceil(wakeAt),
    });
  };
  return {
    get(key) {
      const { json } =
        writes.findLast((value) => value.key === key) ?? ledger.get({ enabledId, key: checkKey(key) });
      return json === null ? undefined : (JSON.parse(json) as unknown);
    },
    set: (key, value, options) => write(key, JSON.stringify(value ?? null), options?.wakeAt),
    delete: (key) => write(key, null),
  };
}

function checkKey(key: string): string {
  if (!isText(key)) throw invalid('A key of the state', textRule);
  if (Buffer.byteLength(key) > keyBytes)
    throw invalid('A key of the state', `must not be longer than ${keyBytes} bytes`);
  return key;
}
