import type { VNode } from 'preact';
import { Reason } from '../../../../sdk/protocol/api/common.js';
import type { TransactionState } from '../../../../sdk/protocol/api/transactions.js';
import { path } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { useViewer } from '../../state/viewer.js';
import { ask } from '../../ui/dialog.js';
import { Table } from '../../ui/table.js';
import { MemberLink, Status, Time } from '../../ui/values.js';

export function InDoubt({ transactions }: { transactions: TransactionState[] }): VNode {
  const { isAdministrator } = useViewer();
  return (
    <>
      <h3>Transactions in doubt</h3>
      <Table
        items={transactions}
        columns={{
          Transaction: ({ id }) => <code>{id}</code>,
          Status: ({ status }) => <Status is={status} />,
          Initiator: ({ initiator }) => <MemberLink name={initiator} />,
          Begun: ({ begunAt }) => <Time at={begunAt} />,
          'Unfinished branches': ({ participants }) =>
            participants
              .flatMap(({ member, branches }) => branches.map(({ resource }) => `${member}: ${resource}`))
              .join(', '),
          Actions:
            isAdministrator &&
            ((transaction) =>
              transaction.decidedAt ? (
                <button onClick={() => forget(transaction)}>Forget</button>
              ) : (
                <button onClick={() => abort(transaction)}>Abort</button>
              )),
        }}
      />
    </>
  );
}

function abort({ id }: TransactionState): void {
  ask({
    title: 'Abort the transaction',
    text: 'None of its messages is sent, and its members roll their branches back.',
    schema: Reason,
    verb: 'Abort',
    isDestructive: true,
    run: (reason) => call('POST', path`/v1/transactions/${id}/abort`, reason),
  });
}

function forget({ id, status }: TransactionState): void {
  ask({
    title: 'Forget the transaction',
    text: `It is ${status}. Forget it only once each branch has been ended that way in its database, or that database is gone for good.`,
    verb: 'Forget',
    isDestructive: true,
    run: () => call('POST', path`/v1/transactions/${id}/forget`),
  });
}
