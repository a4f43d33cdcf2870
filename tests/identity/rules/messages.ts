import { unique } from '../../support/system.js';
import { type Actor, secret, type World } from '../world.js';
import {
  anyone,
  asNewVisitor,
  type Attempt,
  each,
  individuals,
  managers,
  members,
  moderators,
  overseers,
  participants,
  type Rules,
  senders,
  supervisors,
  writers,
} from './rule.js';

const provided = { channel: 'calls', name: 'provider' };
const envelope = () => ({
  body: '<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body><a/></e:Body></e:Envelope>',
  headers: { 'content-type': 'text/xml' },
  params: provided,
});
const published = ({ published }: World) => ({ params: { id: published } });
const deadLetter = async (world: World) => {
  const id = await world.deadLetter();
  return { params: { channel: 'work', id }, json: { ids: [id], reason: 'Enough' } };
};

function settling(verb: string, isMailbox: boolean) {
  return async (world: World, caller: Actor): Promise<Attempt> => {
    const [source, channel] = isMailbox ? ['/mailbox', `@${caller.name}`] : ['/channels/work', 'work'];
    await world.drain(caller, source);
    if (isMailbox) await world.system.admin.send({ member: caller.name }, 'For you');
    else await world.publish('work');
    const json = { receipts: [(await world.take(caller, source)).receipt] };
    const after = async () => {
      if (verb === 'extend') await caller.must('POST', `${source}/acknowledge`, json);
      if (verb === 'retry') await world.system.admin.subscriptions.setAside(channel, caller.name);
    };
    return { params: { channel }, json, after };
  };
}

function webhookRules(suffix: string, source: string, who: Rules[string]['who']): Rules {
  const prepare = (json?: (world: World) => object) => async (world: World, caller: Actor) => {
    await caller.must('PUT', `${source}/webhook`, { url: world.endpoint.url });
    const after = () => caller.call('DELETE', `/v1${source}/webhook`);
    return { params: { channel: 'waiting' }, json: json?.(world), after };
  };
  return {
    [`setWebhook${suffix}`]: { who, call: prepare(({ endpoint }) => ({ url: endpoint.url })) },
    ...each(`removeWebhook${suffix} rotateWebhookSecret${suffix}`, { who, call: prepare() }),
    ...each(`getWebhook${suffix} listWebhookAttempts${suffix}`, { who, hidden: true, call: prepare() }),
  };
}

async function polledFeed({ endpoint }: World, caller: Actor) {
  await caller.must('PUT', '/channels/cases/polled-feed', { url: endpoint.url });
  return { after: () => caller.call('DELETE', '/v1/channels/cases/polled-feed') };
}

export const messageRules: Rules = {
  // Receiving
  receive: { who: ['reader'], call: () => ({ params: { channel: 'work' } }) },
  receiveInMailbox: {
    who: individuals,
    call: async (world, caller) => (await world.drain(caller, '/mailbox'), { json: { leaseSeconds: 1 } }),
  },
  ...Object.fromEntries(
    ['acknowledge', 'retry', 'extend', 'reject'].flatMap((verb) => [
      [verb, { who: ['reader'], call: settling(verb, false) }],
      [`${verb}InMailbox`, { who: individuals, call: settling(verb, true) }],
    ]),
  ),
  ...each('listHistory getFeed', { who: ['reader'] }),
  ...each('startReplay getReplay stopReplay', { who: ['reader'] }),
  ...webhookRules('', '/channels/waiting', ['reader']),
  ...webhookRules('OfMailbox', '/mailbox', participants),

  // Sending
  ...each('send request ask gather', { who: writers, call: () => ({ params: provided, body: 'Hello' }) }),
  ...each('sendToMember requestOfMember askOfMember', {
    who: senders,
    call: () => ({ params: provided, body: 'Hello' }),
  }),
  ...each('sendSoap requestSoap', { who: writers, call: envelope }),
  ...each('sendSoapToMember requestSoapOfMember', { who: senders, call: envelope }),
  ...each('getWsdl getWsdlOfMember', { who: anyone }),
  sendAsVisitor: { who: anyone, call: asNewVisitor },
  uploadAttachment: { who: senders },
  getChannelKeys: { who: writers },
  postEntries: {
    who: writers,
    call: () => ({
      params: provided,
      body: `<rss><channel><item><guid>${unique('entry')}</guid></item></channel></rss>`,
    }),
  },
  setPolledFeed: {
    who: ['writer', 'owner'],
    call: async (world, caller) => ({
      ...(await polledFeed(world, caller)),
      json: { url: world.endpoint.url },
    }),
  },
  ...each('getPolledFeed removePolledFeed', { who: ['writer', 'owner'], hidden: true, call: polledFeed }),
  listPolledFeeds: { who: members },
  reply: {
    who: ['reader'],
    call: async (world, reader) => {
      const { id } = await world.cast.owner.must('POST', '/channels/work/ask', secret);
      const { receipt } = await world.take(reader, '/channels/work');
      const after = () => reader.must('POST', '/channels/work/acknowledge', { receipts: [receipt] });
      return { params: { id }, body: 'Yes', after };
    },
  },
  withdrawMessage: { who: ['writer'], call: async (world) => ({ params: { id: await world.hold() } }) },

  // Moderation
  listHeld: { who: [...moderators, ...supervisors], call: () => ({ params: { channel: 'waiting' } }) },
  getHeld: { who: moderators, call: ({ held }) => ({ params: { channel: 'waiting', id: held } }) },
  ...each('approveHeld rejectHeld', {
    who: moderators,
    call: async (world) => ({ params: { id: await world.hold() } }),
  }),
  ...each('approveManyHeld rejectManyHeld', {
    who: moderators,
    call: async (world) => ({ json: { ids: [await world.hold()] } }),
  }),

  // Finding and repairing
  trackMessage: { who: ['writer', ...overseers], call: published },
  getTimeline: { who: ['writer', 'reader', ...overseers], call: published },
  downloadAttachment: { who: ['writer', 'reader'], call: published },
  ...each('findMessages searchMessages', { who: members, call: () => ({ query: 'correlationId=case-17' }) }),
  ...each('getAttention getRates listFlows listConditions', { who: members }),
  attachCondition: {
    who: ['writer'],
    call: (world) => ({ ...published(world), json: { expect: 'acknowledgement', withinSeconds: 600 } }),
  },
  getCondition: {
    who: ['writer', ...supervisors],
    hidden: true,
    call: async (world) => ({
      params: { id: await world.firstOf(world.cast.writer, '/tracking/conditions') },
    }),
  },
  setAside: {
    who: ['reader', ...managers],
    call: async (world) => ({ params: { channel: 'work' }, json: { id: await world.publish('work') } }),
  },
  listDeadLetters: { who: ['reader', ...overseers], call: () => ({ params: { channel: 'work' } }) },
  getDeadLetter: { who: ['reader'], call: async (world) => ({ params: (await deadLetter(world)).params }) },
  discardDeadLetters: { who: ['reader', ...managers], call: deadLetter },
  redriveDeadLetters: {
    who: ['reader', ...managers],
    call: async (world) => {
      const { reader } = world.cast;
      const after = async () => {
        const { receipt } = await world.take(reader, '/channels/work');
        await reader.must('POST', '/channels/work/acknowledge', { receipts: [receipt] });
      };
      return { ...(await deadLetter(world)), after };
    },
  },
};
