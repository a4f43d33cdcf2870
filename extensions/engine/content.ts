import { hash } from 'node:crypto';
import { encodeBody } from '../../sdk/protocol/body.js';
import { checkHeader, type Header } from '../../sdk/protocol/header.js';
import { KiB } from '../../sdk/protocol/limits.js';
import { isText, textRule } from '../../sdk/protocol/text.js';
import type { Draft, Verdict } from '../contract.js';
import type { Enablement } from './enablement.js';

/** What steps can change of a message. Its sender, id and time are out of their reach. */
export interface Content {
  header: Header;
  body: Buffer;
}

const changeable = ['body', 'contentType', 'type', 'headers'];
const markBytes = KiB;

export function contentOf({ body, contentType, type, correlationId, headers }: Draft): Content {
  const { content, ...encoded } = encodeBody(body);
  return {
    header: checkHeader({ contentType: contentType ?? encoded.contentType, type, correlationId, headers }),
    body: Buffer.isBuffer(content) ? content : Buffer.from(content),
  };
}

/** The content with a step's change and mark. Throws if the step may not make them. */
export function revised(
  content: Content,
  { extension, trust }: Enablement,
  { change, mark }: Verdict,
): Content {
  const { header, body } = change ? changed(content, extension, change) : content;
  if (mark === undefined) return change ? { header, body } : content;
  const json = JSON.stringify(mark, storable);
  if (json.length > markBytes && trust !== 'built-in')
    throw new Error(`A mark must not be longer than ${markBytes} characters`);
  return {
    header: { ...header, marks: { ...header.marks, [extension.name]: JSON.parse(json) as unknown } },
    body,
  };
}

/** The header of what an extension sends on because of a message, or of that message's copy if it has an `id`. */
export function passedOn(
  header: Header,
  enablement: Enablement,
  cause: { channel: string; id?: string; marks?: Header['marks'] },
): Header {
  const before = cause.marks?.via;
  const hops = 1 + (before?.hops ?? 0);

  const origin = (cause.id && before?.origin) ?? cause.channel;
  const via = {
    channel: cause.channel,
    id: cause.id,
    origin,
    extension: enablement.extension.name,
    by: enablement.owner.name,
    hops,
  };
  return {
    ...header,
    id: undefined,
    priority: undefined,
    deliverAt: undefined,
    request: header.request && { ...header.request, id: header.request.id ?? cause.id, among: undefined },
    // A caller waits at its own mailbox only.
    reply: header.reply && { ...header.reply, address: undefined },
    marks: { ...header.marks, via },
  };
}

function changed(
  { header, body }: Content,
  extension: Enablement['extension'],
  change: NonNullable<Verdict['change']>,
): Content {
  const fixed = Object.keys(change).find((field) => !changeable.includes(field));
  if (fixed) throw new Error(`A step cannot change the ${fixed} of a message`);
  const isNewBody = change.body !== undefined;
  if (isNewBody && extension.declares.leavesBodyAlone)
    throw new Error('It declares that it leaves the body alone');
  const made = contentOf({
    body: isNewBody ? change.body : body,
    contentType: change.contentType ?? header.contentType,
    type: change.type ?? header.type,
    headers: change.headers ?? header.headers,
  });

  const before = header.marks?.transformed ?? {
    by: [],
    sha256: hash('sha256', body),
    contentType: header.contentType,
  };
  const transformed = { ...before, by: [...before.by, extension.name] };
  return { header: { ...header, ...made.header, marks: { ...header.marks, transformed } }, body: made.body };
}

/** What PostgreSQL cannot store would fail the journal's commit, and with it the whole channel. */
function storable(key: string, value: unknown): unknown {
  if (!isText(key) || (typeof value === 'string' && !isText(value))) throw new Error(`A mark ${textRule}`);
  return value;
}
