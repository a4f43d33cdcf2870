import { isSecurityFault } from '../../../../extensions/soap/security.js';
import type { Envelope } from '../../../../sdk/protocol/api/messages.js';
import { errorReply } from '../../webhooks/answer.js';
import type { Result } from '../../webhooks/exchange.js';
import type { Connection } from '../../webhooks/formats.js';
import type { Place } from '../reliable/vocabulary.js';
import type { Letter } from './letter.js';
import { loadPosition, type Position, savePosition } from './position.js';
import { SequenceCalls, sequenceFaultOf } from './sequence-calls.js';

const hadAlready: Result = { outcome: 'acknowledged', error: 'The service had acknowledged it already' };

/**
 * The source of one webhook's sequence. One message is unacknowledged at a time, and its number is stored before it
 * is sent, so that it keeps that through any crash. Only the service's own word counts as receipt, never a 202.
 */
export class Source {
  private position: Position | undefined;
  private readonly calls: SequenceCalls;

  constructor(private readonly connection: Connection) {
    this.calls = new SequenceCalls(connection);
  }

  async deliver(letter: Letter, envelope: Envelope): Promise<Result> {
    const position = (this.position ??= await loadPosition(this.connection));
    // Acknowledgements are stored in groups, so after a crash the cursor may be behind the sequence.
    if (position && envelope.sequence < position.message) return hadAlready;
    if (position?.message === envelope.sequence && position.isAcknowledged)
      return withoutResponse(hadAlready, envelope);
    const first = await this.attempt(letter, envelope);
    if (first !== 'sequence lost') return first;
    const second = await this.attempt(letter, envelope);
    if (second === 'sequence lost')
      return { outcome: 'unavailable', error: 'The service gave up a new sequence at once' };
    return {
      ...second,
      error: second.error ?? 'The service had given up its sequence, so this went in a new one',
    };
  }

  /** What is known is stored first, since the service cannot be asked afterwards. */
  async end(): Promise<void> {
    const { position } = this;
    if (!position?.identifier) return;
    await this.save({ ...position, identifier: null });
    await this.calls.terminate({ ...position, identifier: position.identifier });
  }

  private async attempt(letter: Letter, envelope: Envelope): Promise<Result | 'sequence lost'> {
    const isResend = this.position?.identifier && this.position.message === envelope.sequence;
    const place = await this.placeOf(envelope.sequence);
    if ('outcome' in place) return place;
    const response = await this.calls.send(letter, place);
    const { result, fault } = response;
    if (!response.isSoap || isSecurityFault(fault)) return result;
    const receipt = await this.calls.receiptOf(response, place);
    if (receipt === 'acknowledged' && this.position) this.position.isAcknowledged = true;
    if (receipt === 'sequence lost' || (receipt === 'acknowledged' && this.calls.hasClosed(place)))
      await this.end();

    if (fault && !sequenceFaultOf(response)) {
      // The service would drop another attempt as a repeat.
      return receipt === 'missing' || result.reply ? result : { ...result, outcome: 'rejected' };
    }
    if (receipt === 'sequence lost') return receipt;
    if (receipt !== 'acknowledged') {
      const error =
        result.error ?? `The service has not acknowledged message ${place.number} of the sequence`;
      return { outcome: 'unavailable', status: result.status, error };
    }
    if (response.envelope?.body.xml && !fault) return result;
    const bare: Result = { outcome: 'acknowledged', status: result.status };
    return isResend ? withoutResponse(bare, envelope) : bare;
  }

  /** Returns what went wrong if no sequence can be had. */
  private async placeOf(message: number): Promise<Place | Result> {
    const { identifier, number = 0, isAcknowledged, message: latest } = this.position ?? {};
    if (identifier && latest === message) return { identifier, number };
    if (identifier && isAcknowledged) {
      await this.save({ identifier, number: number + 1, message, isAcknowledged: false });
      return { identifier, number: number + 1 };
    }
    // The latest message was given up, and the service may wait for its number for ever.
    await this.end();
    const created = await this.calls.create();
    if (typeof created !== 'string') return created;
    await this.save({ identifier: created, number: 1, message, isAcknowledged: false });
    return { identifier: created, number: 1 };
  }

  private async save(position: Position): Promise<void> {
    await savePosition(this.connection, position);
    this.position = position;
  }
}

function withoutResponse(result: Result, { request }: Envelope): Result {
  const reply = errorReply('The service has received the request, but its response was lost');
  return request ? { ...result, reply } : result;
}
