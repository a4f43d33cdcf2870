import { describe, expect, test } from '@jest/globals';
import { direct } from '../../bench/peers/direct.js';
import { relay } from '../../bench/peers/relay.js';
import { type Contender, measure } from '../../bench/workload.js';

const amqpUrl = process.env.TEST_AMQP_URL ?? '';
const workload = { bodyBytes: 64, subscribers: 2, messages: 50, inFlight: 10, warmUpMessages: 5 };

/** Real RabbitMQ, but the second subscriber gets these bodies in place of one message. */
function spoiling(number: number, replace: (body: Buffer) => Buffer[]): Contender {
  return {
    name: 'spoilt',
    open: ({ subscribers, onMessage }) =>
      direct(amqpUrl).open({
        subscribers,
        onMessage(subscriber, bytes) {
          const body = Buffer.from(bytes);
          const isSpoilt = subscriber === 1 && body.readUInt32BE() === number;
          for (const replacement of isSpoilt ? replace(body) : [body]) onMessage(subscriber, replacement);
        },
      }),
  };
}

describe('the benchmark driver', () => {
  test.each([direct, relay])('measures %p', async (peer) => {
    const { messagesPerSecond, medianLatencyMs } = await measure(peer(amqpUrl), workload);
    expect(medianLatencyMs).toBeGreaterThan(0);
    expect(medianLatencyMs).toBeLessThan((1000 * workload.messages) / messagesPerSecond);
  });

  test.each<[string, number, (body: Buffer) => Buffer[], string]>([
    ['a gap', 20, () => [], 'expected message 20, but got 21'],
    ['a duplicate', 20, (body) => [body, body], 'expected message 21, but got 20'],
    ['a duplicate of the last message', 54, (body) => [body, body], 'expected message 55, but got 54'],
    ['an altered body', 20, (body) => [body.fill(0, 4)], 'expected message 20, but it was altered'],
  ])('fails on %s', async (_, number, replace, complaint) => {
    await expect(measure(spoiling(number, replace), workload)).rejects.toThrow(complaint);
  });

  test('fails when the last message never comes', async () => {
    await expect(
      measure(
        spoiling(54, () => []),
        { ...workload, stallMs: 1000 },
      ),
    ).rejects.toThrow('stalled');
  });
});
