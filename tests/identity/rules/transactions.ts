import { secret, type World } from '../world.js';
import { type Attempt, each, members, participants, type Rules, supervisors } from './rule.js';

/** A call in a transaction of `owner`, in which `reader` takes part unless it is `alone`. */
function within(add: (world: World, id: string) => Attempt | Promise<Attempt> = () => ({}), alone = false) {
  return async (world: World): Promise<Attempt> => {
    const { owner } = world.cast;
    const { id } = await owner.must('POST', '/transactions', { members: alone ? [] : ['reader'] });
    const attempt = await add(world, id);
    const after = async () => {
      await owner.call('POST', `/v1/transactions/${id}/rollback`);
      await attempt.after?.();
    };
    return { ...attempt, params: { id, ...attempt.params }, after };
  };
}

async function staged({ cast: { owner } }: World, id: string) {
  await owner.must('POST', `/transactions/${id}/channels/calls/messages`, secret);
  return {};
}

async function requestTo(world: World, channel: string) {
  await world.channel(channel);
  const { id } = await world.cast.owner.must('POST', `/channels/${channel}/ask`, secret);
  return { id, receipt: (await world.take(world.cast.reader, `/channels/${channel}`)).receipt };
}

async function abortedBranch({ cast: { owner } }: World, id: string) {
  const branch = await owner.must('POST', `/transactions/${id}/branches`, { resource: 'ledger' });
  await owner.must('POST', `/transactions/${id}/rollback`);
  return { params: { id: branch.id } };
}

const sending = within(() => ({ params: { channel: 'calls', name: 'provider' }, body: 'Hello' }), true);

export const transactionRules: Rules = {
  beginTransaction: { who: participants },
  getTransaction: { who: ['owner', 'reader', ...supervisors], call: within(staged) },
  listTransactions: { who: members },
  commitTransaction: { who: ['owner'], call: within(staged, true) },
  prepareTransaction: { who: ['reader'], call: within() },
  rollBackTransaction: { who: ['owner', 'reader'], call: within() },
  abortTransaction: { who: ['administrator'], call: within(staged) },
  forgetTransaction: {
    who: ['administrator'],
    call: within(async (world, id) => (await abortedBranch(world, id), {})),
  },
  ...each('sendInTransaction askInTransaction', { who: ['owner'], call: sending }),
  ...each('sendToMemberInTransaction askOfMemberInTransaction', { who: ['owner'], call: sending }),
  replyInTransaction: {
    who: ['reader'],
    call: async (world) => {
      const { id: message } = await requestTo(world, 'answered');
      const { id } = await world.cast.reader.must('POST', '/transactions');
      return { params: { id, message }, body: 'Yes' };
    },
  },
  acknowledgeInTransaction: {
    who: ['reader'],
    call: async (world) => {
      const { receipt } = await requestTo(world, 'enlisted');
      const { id } = await world.cast.reader.must('POST', '/transactions');
      return { params: { id }, json: { receipts: [receipt] } };
    },
  },
  addBranch: { who: ['owner', 'reader'], call: within(() => ({ json: { resource: 'ledger' } })) },
  ...each('getBranchOutcome finishBranch', { who: ['owner'], call: within(abortedBranch) }),
};
