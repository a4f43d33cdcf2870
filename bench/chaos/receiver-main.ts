// The program of one receiver. It records what it gets, and tells the harness its progress on standard output.
import { setTimeout as delay } from 'node:timers/promises';
import { connect, type Envelope, type Gateway, QuaysideError } from '../../sdk/index.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import { digestOf, labelOf } from './bodies.js';
import { mailboxOwner, targetOf } from './cast.js';
import type { Delivery } from './checker/history.js';
import { type Answer, HttpClient, isWorthRepeating } from './http-client.js';
import { flowName, type ReceiverSettings } from './receiver-process.js';
import { now, Recorder } from './recorder.js';
import { serveWebhooks } from './webhooks.js';

const { role, url, token, history, endpoint } = JSON.parse(
  process.env.CHAOS_RECEIVER ?? '',
) as ReceiverSettings;
const { member, instance } = role;
const recorder = new Recorder(history, instance);
const progress: Record<string, number> = {};
const retryMs = 200;

function recordDelivery(channel: string, envelope: Envelope, body: Buffer, more?: Partial<Delivery>): void {
  const { id, sender, sequence, redelivered } = envelope;
  if (sender === noticeSender) return;
  const { number, sentAt } = labelOf(body);
  const copyOf = envelope.marks?.via?.id;
  const content = { copyOf, id, sender, sequence, redelivered, number, digest: digestOf(body) };
  recorder.record({ kind: 'delivery', channel, member, instance, ...content, ...more, at: now() });
  progress[flowName(sender, channel, member)] = sentAt;
}

function recordAcknowledgement(channel: string, sequences: number[]): void {
  recorder.record({ kind: 'acknowledgement', channel, member, instance, sequences, at: now() });
}

async function receiveOverSdk(gateway: Gateway, channel: string): Promise<void> {
  const confirmed: number[] = [];
  const confirm = (sequence: number): void => {
    if (confirmed.push(sequence) === 1)
      setImmediate(() => recordAcknowledgement(channel, confirmed.splice(0)));
  };
  const receiver = await gateway.receive(
    targetOf(channel),
    (message) => {
      recordDelivery(channel, message, message.body);
      // The others are acknowledged by returning, which gives no confirmation.
      if (message.sequence % 2 === 0) message.acknowledge().then(() => confirm(message.sequence), ignore);
    },
    { onError: ignore },
  );
  const error = await receiver.closed;
  if (error) throw error;
}

async function receiveOverHttp(channel: string): Promise<never> {
  const base = mailboxOwner(channel) === undefined ? `/v1/channels/${channel}` : '/v1/mailbox';
  // Two connections, so that the balancer often has one gateway lend what the other settles.
  const borrowing = new HttpClient(url, token, 3000);
  const settling = new HttpClient(url, token, 3000);
  const terms = { max: 1000, waitSeconds: 1, leaseSeconds: 4, base64: true };
  for (;;) {
    await delay(retryMs / 2);
    const askedAt = now();
    const loan = await borrowing.call('POST', `${base}/receive`, terms);
    if (!succeeded(loan)) continue;
    const { messages } = loan.body as { messages: (Envelope & { bodyBase64: string; receipt: string })[] };
    if (messages.length === 0) continue;
    for (const message of messages) {
      recordDelivery(channel, message, Buffer.from(message.bodyBase64, 'base64'), { askedAt });
    }
    const receipts = messages.map(({ receipt }) => receipt);
    if (succeeded(await settling.call('POST', `${base}/acknowledge`, { receipts }))) {
      recordAcknowledgement(
        channel,
        messages.map(({ sequence }) => sequence),
      );
    }
  }
}

/** Throws on an answer that neither a fault, a revoked right nor an ended lease explains. */
function succeeded(answer: Answer): boolean {
  if (isWorthRepeating(answer) || answer.status === 403 || answer.status === 409) return false;
  if (answer.status >= 300) throw new Error(JSON.stringify(answer));
  return true;
}

/** Starts again after a fault or a revocation. Any other error ends the process, and so fails the run. */
async function persist<Result>(work: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof QuaysideError && (error.retryable || error.code === 'forbidden'))) throw error;
      await delay(retryMs);
    }
  }
}

function ignore(): void {
  // The receiver goes on, or `closed` tells why not.
}

setInterval(() => console.log(JSON.stringify(progress)), 200);
if (endpoint) {
  // A thawed endpoint finds a request that was given up beside its repeat, so only a connection has an order.
  await serveWebhooks(endpoint, (envelope, body, connection) => {
    recordDelivery(envelope.channel, envelope, body, {
      instance: `${instance}:${String(connection)}`,
      isPushed: true,
    });
  });
} else if (role.door === 'http') {
  await Promise.all(role.channels.map(receiveOverHttp));
} else {
  const gateway = await persist(() => connect({ url, token }));
  await Promise.all(role.channels.map((channel) => persist(() => receiveOverSdk(gateway, channel))));
}
