import type { Tour } from '../documented-client.js';

export async function tourTransactions({ call, params, scene: { admin, reader, sender: owner } }: Tour) {
  Object.assign(params, { channel: 'tour-of-transactions', member: 'reader', name: 'reader' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});
  await call(owner, 'ask', undefined, { body: 'Is it open?' });
  const [request] = (await call(reader, 'receive', { waitSeconds: 10 })).messages;
  params.message = request.id;

  const { id } = await call(owner, 'beginTransaction', { members: ['reader'] });
  params.id = id;
  for (const operation of ['send', 'sendToMember', 'ask', 'askOfMember'])
    await call(owner, `${operation}InTransaction`, undefined, { body: 'In one piece' });
  await call(reader, 'replyInTransaction', undefined, { body: 'It is' });
  await call(reader, 'acknowledgeInTransaction', { receipts: [request.receipt] });
  const branch = await call(reader, 'addBranch', { resource: 'ledger' });
  await call(reader, 'prepareTransaction', { branches: [branch.id] });
  await call(admin, 'listTransactions', undefined, { query: 'inDoubt=true' });
  await call(owner, 'commitTransaction', {});
  await call(reader, 'getTransaction');
  await call(admin, 'forgetTransaction');
  params.id = branch.id;
  await call(reader, 'getBranchOutcome');
  await call(reader, 'finishBranch');

  params.id = (await call(owner, 'beginTransaction', {})).id;
  await call(owner, 'rollBackTransaction', { reason: 'Only a tour' });
  await call(admin, 'abortTransaction', {});
}
