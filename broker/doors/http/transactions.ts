import Type from 'typebox';
import { requireOneOf } from '../../../admin-service/registry/rights.js';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { loadPage } from '../../../platform/paging.js';
import { Input, PageOf, paging, Reason } from '../../../sdk/protocol/api/common.js';
import { WaitSeconds } from '../../../sdk/protocol/api/messages.js';
import { NewTransaction, TransactionState, Vote } from '../../../sdk/protocol/api/transactions.js';
import { transactionLimits } from '../../../sdk/protocol/transactions.js';
import { removeBranches } from '../../transactions/branches.js';
import { listUnfinished, loadTransaction, participantOf } from '../../transactions/log.js';
import { present } from '../../transactions/presenting.js';
import type { DoorServices } from '../services.js';
import { transactionPartRoutes } from './transaction-parts.js';

const defaultWaitSeconds = 20;
/** Room for the largest transaction in base64. */
const voting = {
  method: 'post',
  access: 'member',
  body: Vote,
  bodyLimit: 1.5 * transactionLimits.bytes,
} as const;
const ending = { method: 'post', responses: { 200: TransactionState } } as const;

export function transactionRoutes(services: DoorServices): Route[] {
  const { coordinator, database, view } = services;

  async function show(id: string, caller: Caller): Promise<{ status: 200; body: TransactionState }> {
    return { status: 200, body: await coordinator.report(await loadTransaction(database, id), caller.id) };
  }

  return [
    route(
      {
        method: 'post',
        path: '/v1/transactions',
        operationId: 'beginTransaction',
        summary: 'Begin a transaction, alone or with other members',
        access: 'member',
        body: NewTransaction,
        responses: { 201: TransactionState },
      },
      async ({ caller, body }) => ({ status: 201, body: await coordinator.begin(caller.id, body) }),
    ),
    route(
      {
        method: 'get',
        path: '/v1/transactions',
        operationId: 'listTransactions',
        summary: "List the caller's unfinished transactions, or for an administrator everyone's",
        access: 'member',
        query: Input({
          ...paging,
          inDoubt: Type.Optional(Type.Boolean({ description: 'Only those in doubt' })),
        }),
        responses: { 200: PageOf(TransactionState) },
      },
      async ({ caller, query }) => {
        const which = {
          memberId: caller.isAdministrator ? undefined : caller.id,
          onlyInDoubt: query.inDoubt === true,
        };
        const body = await loadPage(
          query,
          (after, take) => listUnfinished(database, which, after, take).finally(() => view.catchUp()),
          ({ position }) => position,
          (transaction) => present(view, transaction),
        );
        return { status: 200, body };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/transactions/{id}',
        operationId: 'getTransaction',
        summary: 'Show a transaction, or wait for its outcome (participant or administrator)',
        access: 'member',
        query: Input({ waitSeconds: WaitSeconds }),
        responses: { 200: TransactionState },
      },
      async ({ caller, params: { id }, query, signal }) => {
        const { participants } = await loadTransaction(database, id);
        requireOneOf(
          caller,
          participants.map(({ memberId }) => memberId),
          'a participant',
        );
        const transaction = await coordinator.awaitOutcome(id, (query.waitSeconds ?? 0) * 1000, signal());
        return { status: 200, body: await coordinator.report(transaction, caller.id) };
      },
    ),
    route(
      {
        ...voting,
        path: '/v1/transactions/{id}/commit',
        operationId: 'commitTransaction',
        summary: `Commit (initiator); safe to repeat. It waits ${defaultWaitSeconds} s for others' votes, and then answers 202`,
        query: Input({ waitSeconds: WaitSeconds }),
        responses: { 200: TransactionState, 202: TransactionState },
      },
      async ({ caller, params: { id }, query: { waitSeconds = defaultWaitSeconds }, body, signal }) => {
        await coordinator.vote(id, caller.id, 'commit', body);
        const transaction = await coordinator.awaitOutcome(id, waitSeconds * 1000, signal());
        const state = await coordinator.reportUnlessAborted(transaction, caller.id);
        return { status: transaction.outcome ? 200 : 202, body: state };
      },
    ),
    route(
      {
        ...voting,
        path: '/v1/transactions/{id}/prepare',
        operationId: 'prepareTransaction',
        summary: 'Vote to commit (a member that the initiator has named); safe to repeat',
        responses: { 200: TransactionState },
      },
      async ({ caller, params: { id }, body }) => {
        await coordinator.vote(id, caller.id, 'prepare', body);
        return {
          status: 200,
          body: await coordinator.reportUnlessAborted(await loadTransaction(database, id), caller.id),
        };
      },
    ),
    route(
      {
        ...ending,
        path: '/v1/transactions/{id}/rollback',
        operationId: 'rollBackTransaction',
        summary: 'Abort a transaction (its initiator, or a member that has not voted)',
        access: 'member',
        body: Reason,
      },
      async ({ caller, params: { id }, body }) => {
        participantOf(await loadTransaction(database, id), caller.id);
        await coordinator.rollBack(id, caller.id, body.reason);
        return show(id, caller);
      },
    ),
    route(
      {
        ...ending,
        path: '/v1/transactions/{id}/abort',
        operationId: 'abortTransaction',
        summary: "Abort anyone's undecided transaction",
        access: 'administrator',
        body: Reason,
      },
      async ({ caller, params: { id }, body: { reason } }) => {
        await coordinator.abort(id, () => ({
          reason: `${caller.name} aborted it${reason ? `: ${reason}` : ''}`,
        }));
        return show(id, caller);
      },
    ),
    route(
      {
        ...ending,
        path: '/v1/transactions/{id}/forget',
        operationId: 'forgetTransaction',
        summary: 'Stop waiting for the branches of a decided transaction, once they have been ended by hand',
        access: 'administrator',
      },
      async ({ caller, params: { id } }) => {
        await database.transaction((sql) => removeBranches(sql, id));
        return show(id, caller);
      },
    ),
    ...transactionPartRoutes(services),
  ];
}
