import Type, { type Static } from 'typebox';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { jsonBody } from '../../../platform/json-body.js';
import { Receipts, ReceivedMessage, ReceiveRequest } from '../../../sdk/protocol/api/messages.js';
import { batchType } from '../../../sdk/protocol/cloudevents-attributes.js';
import { unpackHandout } from '../../../sdk/protocol/envelope.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import { readReceipt, writeReceipt } from '../../../sdk/protocol/receipt.js';
import { mailboxName, noReason } from '../../../sdk/protocol/text.js';
import type { Loan, Settlement } from '../../delivery/counter.js';
import { receivedEvents } from '../cloudevents/outgoing.js';
import type { DoorServices } from '../services.js';

const defaultLeaseSeconds = 30;
/** A long wait is made of short ones, since another gateway cannot be told that the client has gone. */
const pollMs = 2000;
/** A receiver counts as a provider for this long after a call, in which it is expected to make the next. */
const betweenCallsMs = 5000;

const verdicts = {
  acknowledge: 'Settle messages as done',
  retry: 'Count a failed attempt; the message comes again after a pause, before those behind it',
  extend: 'Ask for more time, counted from now',
  reject: 'Give messages up, with a reason; they become dead letters',
};

export function receivingRoutes({ deliveries, intake, view }: DoorServices): Route[] {
  /** A receiver counts as a provider between its calls, and for as long as it has messages. */
  function expectAgain(readerId: number, { lentForMs }: { lentForMs: number }): void {
    deliveries.providers.expect(readerId, Math.max(lentForMs, betweenCallsMs));
  }

  async function receive(
    caller: Caller,
    channel: string,
    ask: Static<typeof ReceiveRequest>,
    signal: AbortSignal,
  ): Promise<ReceivedMessage[]> {
    const deadline = performance.now() + (ask.waitSeconds ?? 0) * 1000;
    const terms = { max: ask.max ?? 10, leaseMs: (ask.leaseSeconds ?? defaultLeaseSeconds) * 1000 };
    const memberVersion = view.member(caller.id).version;
    do {
      const { readerId } = deliveries.readerOf(caller.id, channel);
      const waitMs = Math.min(pollMs, deadline - performance.now());
      deliveries.providers.expect(readerId, Math.max(0, waitMs) + betweenCallsMs);
      const loan = await deliveries.counters.call(readerId, 'borrow', { ...terms, waitMs }, signal);
      const messages = present(loan, ask.base64);
      expectAgain(readerId, loan);
      // A member that changed while it waited may have logged out, so it must ask again.
      const isUnwanted = signal.aborted || view.member(caller.id).version !== memberVersion;
      if (isUnwanted && messages.length > 0)
        await settle(caller, channel, 'return', { receipts: messages.map(({ receipt }) => receipt) });
      if (isUnwanted) break;
      intake.received.note(caller.id, readerId, loan.batches);
      if (messages.length > 0) return messages;
    } while (performance.now() < deadline);
    return [];
  }

  async function settle(
    caller: Caller,
    channel: string,
    verdict: Settlement['verdict'],
    body: Static<typeof Receipts>,
  ): Promise<void> {
    const { readerId } = deliveries.readerOf(caller.id, channel);
    const given = body.receipts.map(readReceipt);
    const claims = given.filter(
      ({ incarnation, reader }) => incarnation === view.state.incarnation && reader === readerId,
    );
    const leaseMs = (body.leaseSeconds ?? defaultLeaseSeconds) * 1000;

    const settlement = { verdict, claims, reason: body.reason ?? noReason, leaseMs };
    const settled = await deliveries.counters.call(readerId, 'settle', settlement);
    expectAgain(readerId, settled);
    const stale = new Set(settled.stale);
    const receipts = given
      .filter((claim) => !claims.includes(claim) || stale.has(claim.sequence))
      .map(({ receipt }) => receipt);
    if (receipts.length === 0) return;
    const detail = `${receipts.length} of ${given.length} receipts are stale: the lease has ended, or the message is settled`;
    throw new QuaysideError('stale_receipt', detail, { receipts });
  }

  function routesAt(
    base: string,
    suffix: string,
    channelOf: (caller: Caller, params: { channel?: string }) => string,
  ): Route[] {
    const common = { method: 'post', access: 'member' } as const;
    return [
      route(
        {
          ...common,
          path: `${base}/receive`,
          operationId: `receive${suffix}`,
          summary: 'Take the next messages, in order; none come while earlier ones are out and unsettled',
          body: ReceiveRequest,
          otherType: batchType,
          responses: { 200: Type.Object({ messages: Type.Array(ReceivedMessage) }) },
        },
        async ({ caller, params, body, signal }) => {
          const asEvents = body.format === 'cloudevents';
          const ask = asEvents ? { ...body, base64: true } : body;
          const messages = await receive(caller, channelOf(caller, params), ask, signal());
          return { status: 200, body: asEvents ? receivedEvents(messages) : { messages } };
        },
      ),
      ...Object.entries(verdicts).map(([verdict, summary]) =>
        route(
          {
            ...common,
            path: `${base}/${verdict}`,
            operationId: verdict + suffix,
            summary,
            body: Receipts,
            responses: { 204: 'nothing' },
          },
          async ({ caller, params, body }) => {
            await settle(caller, channelOf(caller, params), verdict as keyof typeof verdicts, body);
            return { status: 204 };
          },
        ),
      ),
    ];
  }

  return [
    ...routesAt('/v1/channels/{channel}', '', (_caller, { channel = '' }) => channel),
    ...routesAt('/v1/mailbox', 'InMailbox', (caller) => mailboxName(caller.name)),
  ];
}

function present(loan: Loan, base64: boolean | undefined): ReceivedMessage[] {
  const leaseExpiresAt = new Date(loan.until).toISOString();
  const messages = unpackHandout(loan, loan.batches, (envelope, body) => ({
    ...envelope,
    ...jsonBody(body, base64),
  }));
  return Array.from(messages, (message, index) => {
    const { incarnation, reader, tokens } = loan;
    const receipt = writeReceipt({
      incarnation,
      reader,
      sequence: message.sequence,
      token: tokens[index] ?? '',
    });
    return Object.assign(message, { receipt, leaseExpiresAt });
  });
}
