import { createHash } from 'node:crypto';
import { isAuthentic, nextHash } from '../../../platform/hash-chain.js';
import { compileCheck } from '../../../platform/schema.js';
import type { Chained } from '../events.js';
import { format, Opening, RecordLine, type Seal, SignedLine } from '../format.js';
import { ContentsCheck } from './contents.js';
import { altered, Fault, Gap } from './fault.js';
import type { Line } from './lines.js';

const mostKeys = 1000;

export interface Expectations {
  /** The only keys that may have signed. Any may, if none is given. */
  keys?: string[];
  /** A record that an earlier export had, which shows that the trail has only grown since. */
  contains?: { position: number; hash: string };
}

export interface Findings extends Pick<Opening, 'channel'> {
  seal: Seal;
  keys: string[];
  bodies: ContentsCheck['bodies'];
}

/** The state of a check, after the lines so far. */
export class Verification {
  private readonly checkRecord = compileCheck(RecordLine, 'json');
  private readonly checkSigned = compileCheck(SignedLine, 'json');
  private readonly lines = createHash('sha256');
  private readonly contents = new ContentsCheck();
  private readonly keys = new Set<string>();
  private readonly opening: Opening;
  private position: number;
  private hash: string;
  private signedThrough: number;

  constructor(
    { value, text }: Line,
    private readonly expected: Expectations,
  ) {
    if (value?.format !== format.format)
      throw new Fault(
        'unreadable',
        'The first line is not that of an audit export, which is JSON Lines in UTF-8',
      );
    if (value.version !== format.version)
      throw new Fault(
        'unreadable',
        `The export is not in version ${format.version} of the format; use a newer Quayside`,
      );
    this.opening = compileCheck(Opening, 'json')(value);
    this.signedThrough = this.position = this.opening.first - 1;
    this.hash = this.opening.previous;
    this.compareWithEarlier();
    this.lines.update(`${text}\n`);
  }

  /** Returns the findings once the line is the seal. */
  take({ number, text, value, isUnfinished }: Line): Findings | undefined {
    if (!value) throw isUnfinished ? this.cutShort() : altered(`Line ${number} was edited: it is not JSON`);
    if ('record' in value) {
      this.takeRecord(this.checkRecord(value), number);
    } else {
      const signed = this.takeSignature(this.checkSigned(value), number);
      if (signed.kind === 'seal') return this.finish(signed);
      // The export may begin in the middle of what its first checkpoint covers.
      this.requireSigned(signed.first - 1);
      this.signedThrough = signed.last;
    }
    this.lines.update(`${text}\n`);
    return undefined;
  }

  cutShort(): Fault {
    return altered(`The tail was cut: the export ends after record ${this.position}, without its seal`);
  }

  private takeRecord({ record, hash, ...beside }: RecordLine, line: number): void {
    const position = this.position + 1;
    if (nextHash(this.hash, JSON.stringify({ ...record, position })) !== hash) {
      if (record.position > position) throw new Gap(position, line);
      if (record.position < position) throw altered(`Record ${record.position} is repeated on line ${line}`);
      throw altered(`Record ${position} was edited, on line ${line}`);
    }
    if (record.position !== position) throw altered(`Record ${position} was edited, on line ${line}`);
    this.position = position;
    this.hash = hash;
    this.compareWithEarlier();
    this.contents.check(record as Chained, beside);
  }

  private takeSignature(signedLine: SignedLine, line: number): SignedLine['signed'] {
    const { signed, key } = signedLine;
    const name = `The ${signed.kind} on line ${line}`;
    if (!isAuthentic(signedLine)) throw altered(`${name} was edited: its signature does not fit`);
    if (this.expected.keys?.includes(key) === false)
      throw new Fault('untrusted', `${name} is signed by ${key}, which is not among the keys given`);
    if (this.keys.add(key).size > mostKeys) throw altered(`More than ${mostKeys} keys have signed`);
    if (signed.trail !== this.opening.trail) throw altered(`${name} belongs to another trail`);
    if (signed.last > this.position) throw new Gap(this.position + 1, line);
    if (signed.last < this.position)
      throw altered(`${name} was reordered: it belongs after record ${signed.last}`);
    if (signed.hash !== this.hash)
      throw altered(`${nameRecords(signed.first, signed.last)} was edited, and hashed anew`);
    return signed;
  }

  private finish(seal: Seal): Findings {
    this.requireSigned(this.position);
    this.contents.finish();
    if (seal.lines !== this.lines.digest('hex'))
      throw altered(
        'The records are intact, but something beside them was edited after the export was sealed',
      );
    const { position } = this.expected.contains ?? {};
    if (position !== undefined && position > this.position)
      throw altered(`The tail was cut: the trail ends at record ${this.position}, but once had ${position}`);
    return { channel: this.opening.channel, seal, keys: [...this.keys], bodies: this.contents.bodies };
  }

  private requireSigned(position: number): void {
    if (position > this.signedThrough)
      throw altered(
        `The checkpoint after record ${position} was removed, so nothing vouches for that record`,
      );
  }

  private compareWithEarlier(): void {
    const { contains } = this.expected;
    if (contains && contains.position < this.opening.first - 1)
      throw new Fault('unreadable', `The export begins too late to show record ${contains.position}`);
    if (contains?.position === this.position && contains.hash !== this.hash)
      throw altered(`The trail was rewritten: record ${this.position} no longer has the hash given`);
  }
}

function nameRecords(first: number, last: number): string {
  return first === last ? `Record ${first}` : `One of the records ${first} to ${last}`;
}
