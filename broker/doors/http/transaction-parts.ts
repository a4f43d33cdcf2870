import Type from 'typebox';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { Identifier, Input } from '../../../sdk/protocol/api/common.js';
import { WaitSeconds } from '../../../sdk/protocol/api/messages.js';
import {
  Branch,
  BranchOutcome,
  NewBranch,
  TransactionReceipts,
} from '../../../sdk/protocol/api/transactions.js';
import type { Header } from '../../../sdk/protocol/header.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { mailboxName } from '../../../sdk/protocol/text.js';
import { ignore } from '../../../sdk/protocol/waiting.js';
import { prepareReply } from '../../replies/reply.js';
import { addBranch, finishBranch, outcomeOfBranch } from '../../transactions/branches.js';
import { poll } from '../../transactions/polling.js';
import type { DoorServices } from '../services.js';
import { messageInput, readMessage } from './message-input.js';
import { ReplyKind } from './replies.js';
import { type Posting, withUploads } from './submitting.js';

const base = '/v1/transactions/{id}';
const adding = { method: 'post', access: 'member' } as const;
const posting = {
  ...adding,
  raw: messageInput,
  responses: { 202: Type.Object({ id: Type.String() }) },
} as const;

/** The calls by which a member adds to a transaction, and those about its branches. */
export function transactionPartRoutes(services: DoorServices): Route[] {
  const { attachments, intake, view } = services;
  const { contributions } = services.coordinator;

  async function stage(
    id: string,
    {
      caller,
      request,
      answerables,
      ...target
    }: Pick<Posting, 'caller' | 'request' | 'channel' | 'answerables'>,
    labels: Pick<Header, 'request' | 'reply'> = {},
  ): Promise<{ status: 202; body: { id: string } }> {
    const sender = view.member(caller.id);
    const channel = view.channelNamed(target.channel);
    intake.checkRight(sender, channel);
    const messageId = await withUploads(attachments, sender, async (store) => {
      const { header, body } = await readMessage(request, limits.bodyBytes, store);
      return contributions.send(id, sender, channel, { header: { ...header, ...labels }, body }, answerables);
    });
    return { status: 202, body: { id: messageId } };
  }

  /** A client that overlooks a refusal must not be able to commit the rest. */
  function failingWhole(part: Route): Route {
    const idOf = (params: unknown): string => (params as { id: string }).id;
    return {
      ...part,
      handle: (call) =>
        contributions.guard(idOf(call.params), (call.caller as Caller).id, () => part.handle(call)),
      onRefused: async ({ caller, params }, error) => {
        if (caller) await contributions.fail(idOf(params), caller.id, error).catch(ignore);
      },
    };
  }

  function sendingRoutes(
    target: string,
    [sendTo, askOf]: [string, string],
    channelOf: (params: { id: string; channel?: string; name?: string }) => string,
  ): Route[] {
    return [
      route(
        {
          ...posting,
          path: `${base}${target}/messages`,
          operationId: `send${sendTo}InTransaction`,
          summary: 'Add a message, which is sent if the transaction commits',
        },
        ({ params, ...http }) => stage(params.id, { ...http, channel: channelOf(params) }),
      ),
      route(
        {
          ...posting,
          path: `${base}${target}/ask`,
          operationId: `ask${askOf}InTransaction`,
          summary: 'Add a request whose replies come later',
          query: Input({ replyTo: Type.Optional(Identifier) }),
        },
        ({ params, query: { replyTo }, ...http }) =>
          stage(params.id, { ...http, channel: channelOf(params) }, { request: { replyTo } }),
      ),
    ];
  }

  const parts = [
    ...sendingRoutes('/channels/{channel}', ['', ''], ({ channel = '' }) => channel),
    ...sendingRoutes('/members/{name}', ['ToMember', 'OfMember'], ({ name = '' }) => mailboxName(name)),
    route(
      {
        ...posting,
        path: `${base}/messages/{message}/reply`,
        operationId: 'replyInTransaction',
        summary: 'Add a reply to a request that the caller has received',
        query: ReplyKind,
      },
      async ({ params: { id, message }, query, ...http }) => {
        const kind = { isError: query.error, isInterim: query.interim };
        const { channel, answerables, terms } = await prepareReply(services, http.caller.id, message, kind);
        return stage(id, { ...http, channel, answerables }, { reply: terms });
      },
    ),
    route(
      {
        ...adding,
        path: `${base}/acknowledge`,
        operationId: 'acknowledgeInTransaction',
        summary:
          'Add acknowledgements, of any channels. Their messages are kept for the transaction until it ends',
        body: Input({ receipts: TransactionReceipts }),
        responses: { 204: 'nothing' },
      },
      async ({ caller, params: { id }, body }) => {
        await contributions.acknowledge(id, view.member(caller.id), body.receipts);
        return { status: 204 };
      },
    ),
    route(
      {
        ...adding,
        path: `${base}/branches`,
        operationId: 'addBranch',
        summary: "Add a database of the caller's, before any work is prepared in it",
        body: NewBranch,
        responses: { 201: Branch },
      },
      async ({ caller, params: { id }, body }) => ({
        status: 201,
        body: await addBranch(services, id, caller.id, body),
      }),
    ),
  ];

  return [
    ...parts.map(failingWhole),
    route(
      {
        method: 'get',
        path: '/v1/branches/{id}',
        operationId: 'getBranchOutcome',
        summary: "Learn whether to commit or roll back one of the caller's branches",
        access: 'member',
        query: Input({ waitSeconds: WaitSeconds }),
        responses: { 200: BranchOutcome },
      },
      async ({ caller, params: { id }, query: { waitSeconds = 0 }, signal }) => {
        const load = (): Promise<BranchOutcome> => outcomeOfBranch(services, caller.id, id);
        const outcome = await poll(load, (found) => found !== 'undecided', waitSeconds * 1000, signal());
        return { status: 200, body: { outcome } };
      },
    ),
    route(
      {
        method: 'delete',
        path: '/v1/branches/{id}',
        operationId: 'finishBranch',
        summary: 'Report that a branch has applied its outcome',
        access: 'member',
        responses: { 204: 'nothing' },
      },
      async ({ caller, params: { id } }) => {
        await finishBranch(services, caller.id, id);
        return { status: 204 };
      },
    ),
  ];
}
