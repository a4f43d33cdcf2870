import { hash } from 'node:crypto';
import { messageId } from '../../../sdk/protocol/batch.js';
import { type Chained, runOf, type VerdictEvent } from '../events.js';
import type { ExportedBody, ExportedMessage, RecordLine } from '../format.js';
import { manifestFrom } from '../manifest.js';
import { altered, Fault } from './fault.js';

const mostErasuresOpen = 1_000_000;

/** Checks the messages beside each record, and that a later record accounts for every body that is gone. */
export class ContentsCheck {
  readonly bodies = { kept: 0, withheld: 0, 'not-kept': 0, erased: 0, aged: 0 };
  private readonly erased = new Set<string>();
  private lastAged: { position: number; body: string } | undefined;

  check(record: Chained, { messages = [], reason }: Pick<RecordLine, 'messages' | 'reason'>): void {
    if (reason !== undefined && hash('sha256', reason) !== (record as Partial<VerdictEvent>).reasonSha256)
      throw altered(`The reason in record ${record.position} was edited`);
    if (record.kind === 'verdict') this.checkMessages(record, messages);
    if (record.kind === 'aged' && record.through >= (this.lastAged?.position ?? 0)) this.lastAged = undefined;
    if (record.kind === 'erased') {
      for (const position of record.records) this.erased.delete(nameBody(record.id, position));
    }
  }

  finish(): void {
    const [body = this.lastAged?.body] = this.erased;
    if (body !== undefined) throw altered(`${body} was removed, and no erasure is on record`);
  }

  private checkMessages(record: Chained<VerdictEvent>, messages: ExportedMessage[]): void {
    const run = runOf(record);
    const hasItsIds =
      messages.length === record.count && messages.every(({ id }, at) => id === messageId(run, at));
    if (!hasItsIds)
      throw altered(`The messages of record ${record.position} were edited, removed or reordered`);
    if (!record.contents) return;

    const digests = record.contents.forms.flatMap((form) =>
      messages.map(({ id, [form]: body }) => this.checkBody(record, nameBody(id, record.position), body)),
    );
    if (hash('sha256', manifestFrom(digests)) !== record.contents.manifest)
      throw altered(`A body or its digest in record ${record.position} was edited`);
  }

  private checkBody(
    record: Chained<VerdictEvent>,
    name: string,
    body: ExportedBody | undefined,
  ): ExportedBody {
    const isMissing = body?.state === 'kept' && body.base64 === undefined;
    if (!body || isMissing || (body.state === 'not-kept' && record.contents?.bodiesKept))
      throw altered(`${name} was removed`);
    if (body.base64 !== undefined && digestOf(body.base64) !== body.sha256)
      throw altered(`${name} was edited`);

    this.bodies[body.state]++;
    if (body.state === 'aged') this.lastAged = { position: record.position, body: name };
    if (body.state === 'erased' && this.erased.add(name).size > mostErasuresOpen)
      throw new Fault(
        'unreadable',
        `More than ${mostErasuresOpen} bodies were erased on request, too many to check`,
      );
    return body;
  }
}

function nameBody(id: string, position: number): string {
  return `The body of message ${id.slice(0, 100)} in record ${position}`;
}

/** Undefined for text that no export has, since decoding overlooks some changes. */
function digestOf(base64: string): string | undefined {
  const bytes = Buffer.from(base64, 'base64');
  return bytes.toString('base64') === base64 ? hash('sha256', bytes) : undefined;
}
