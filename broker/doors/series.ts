import type { Channel, Member } from '../../admin-service/registry/entities.js';
import type { Caller } from '../../platform/http/route.js';
import type { Sent } from '../../sdk/protocol/api/messages.js';
import { headerWeight } from '../../sdk/protocol/batch.js';
import { hasCode, type QuaysideError } from '../../sdk/protocol/errors.js';
import type { Header } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';
import { resultsOf } from '../../sdk/protocol/results.js';
import { pause } from '../../sdk/protocol/waiting.js';
import type { DoorServices } from './services.js';

interface Message {
  header: Header;
  body: Buffer;
}

export interface Series extends Pick<Caller, 'actingMember'> {
  sender: Member;
  channel: Channel;
  signal: AbortSignal;
}

/**
 * Submits any number of messages in their order, no faster than the sender's quota, and yields what each came to,
 * a batch at a time. If it throws, earlier batches stand, so the messages must have idempotency keys.
 */
export async function* submitSeries(
  { intake, view }: Pick<DoorServices, 'intake' | 'view'>,
  { sender, channel, actingMember, signal }: Series,
  messages: Message[],
): AsyncGenerator<(Sent | QuaysideError)[]> {
  const { messagesPerSecond } = view.quotasOf(view.member(actingMember?.id ?? sender.id));
  for (const batch of batchesOf(messages, Math.min(messagesPerSecond, limits.batchMessages))) {
    const contents = {
      headers: batch.map(({ header }) => header),
      sizes: batch.map(({ body }) => body.length),
      bodies: Buffer.concat(batch.map(({ body }) => body)),
    };
    for (;;) {
      try {
        const verdict = intake.submit(view.member(sender.id), view.channel(channel.id), contents, {
          actingMember,
        });
        yield resultsOf(await verdict, 0);
        break;
      } catch (error) {
        if (!hasCode(error, 'rate_limited') || messagesPerSecond === 0 || signal.aborted) throw error;
        await pause(error.details.retryAfterMs ?? 1000, signal);
      }
    }
  }
}

function* batchesOf(messages: Message[], mostMessages: number): Generator<Message[]> {
  let batch: Message[] = [];
  let weight = 0;
  for (const message of messages) {
    const added = message.body.length + headerWeight(message.header);
    if (batch.length > 0 && (batch.length >= mostMessages || weight + added > limits.parcelBytes)) {
      yield batch;
      batch = [];
      weight = 0;
    }
    batch.push(message);
    weight += added;
  }
  if (batch.length > 0) yield batch;
}
