import { unique } from '../../support/system.js';
import type { World } from '../world.js';
import {
  type Attempt,
  each,
  managers,
  members,
  overseers,
  participants,
  type Rules,
  supervisors,
} from './rule.js';

const schema = { entry: 'a.json', files: { 'a.json': btoa('{"type":"object"}') } };
const reason = { reason: 'A lawsuit' };
const made = new Map<string, Promise<unknown>>();

/** For a scene that several rules share. */
function once(name: string, make: () => Promise<unknown>) {
  if (!made.has(name)) made.set(name, make());
  return made.get(name);
}

function enablingRules(noun: string, base: string, extension: string, settings: object): Rules {
  const enabled =
    (json?: object) =>
    async (world: World): Promise<Attempt> => {
      await once('process', () => processChannel(world));
      await world.cast.owner.must('PUT', `${base}/extensions/${extension}`, settings);
      return { params: { channel: 'waiting', extension }, json };
    };
  return {
    ...each(`list${noun}Extensions get${noun}Extension`, { who: overseers, call: enabled() }),
    [`enable${noun}Extension`]: { who: ['owner'], call: enabled(settings) },
    [`order${noun}Extensions`]: { who: ['owner'], call: enabled({ names: [extension] }) },
    [`dryRun${noun}`]: { who: ['owner'], call: enabled({ message: { body: 'A sample' } }) },
    [`disable${noun}Extension`]: { who: ['owner'], call: enabled() },
  };
}

async function resource({ cast: { owner } }: World) {
  const name = unique('schema');
  await owner.must('PUT', `/resources/${name}`, schema);
  return { params: { name } };
}

async function processChannel(world: World) {
  const steps = { ask: { type: 'ask' }, answer: { type: 'answer' } };
  await world.channel('process', { process: { steps, pattern: 'ask, answer' } });
  await world.publish('process', { 'quayside-type': 'ask', 'quayside-correlation-id': 'case-18' });
}

async function routerChannel(world: World) {
  await once('router', async () => {
    const control = await world.bareChannel();
    await world.channel('routed', { router: { control, services: { reader: {} } } });
  });
  return { params: { channel: 'routed' } };
}

async function unrouted(world: World) {
  const { params } = await routerChannel(world);
  return { params: { ...params, id: await world.publish('routed') } };
}

async function held(world: World) {
  await world.cast.owner.must('PUT', '/channels/cases/audit/hold', reason);
  return { after: () => world.cast.administrator.call('DELETE', '/v1/channels/cases/audit/hold') };
}

export const extensionRules: Rules = {
  listExtensions: { who: members },
  dryRunSettings: {
    who: managers,
    call: () => ({
      params: { extension: 'history' },
      json: { owner: 'owner', channel: 'cases', settings: {} },
    }),
  },
  ...enablingRules('Channel', '/channels/waiting', 'scheduling', {}),
  ...enablingRules('Member', '/members/owner', 'process', { partOf: 'process' }),

  // Resources
  listResources: { who: members },
  saveResource: { who: participants, call: () => ({ params: { name: unique('schema') }, json: schema }) },
  ...each('getResource downloadResource', { who: overseers, call: resource }),
  ...each('deleteResource deleteResourceVersion', { who: managers, call: resource }),

  // Audit
  ...each('getAuditKeys listAuditTrails', { who: members }),
  ...each('searchActions exportActions', { who: supervisors }),
  ...each('searchAudit exportAudit', { who: overseers }),
  readAuditedBody: { who: ['owner'], call: ({ published }) => ({ params: { id: published } }) },
  eraseAuditedBody: {
    who: managers,
    call: async (world) => ({ params: { id: await world.publish('cases') }, json: reason }),
  },
  placeLegalHold: { who: managers, call: async (world) => ({ ...(await held(world)), json: reason }) },
  liftLegalHold: { who: managers, call: held },

  // Processes and routing. `reader` is the router's service.
  ...each('listCases getCase', {
    who: overseers,
    call: async (world) => {
      await once('process', () => processChannel(world));
      return { params: { channel: 'process', correlationId: 'case-18' } };
    },
  }),
  announce: {
    who: ['writer', 'owner'],
    async call(world) {
      await once('announcements', async () => {
        const control = await world.channel('announcements', {}, 'none');
        await world.channel(undefined, { router: { control, services: { writer: {}, owner: {} } } });
      });
      return { params: { channel: 'announcements' }, json: { rules: [] } };
    },
  },
  listRoutedServices: { who: ['reader', ...overseers], call: routerChannel },
  explainRouting: { who: ['reader', ...managers], call: routerChannel },
  ...each('searchRoutings listRouterDeadLetters', { who: overseers, call: unrouted }),
  getRouterDeadLetter: { who: ['owner'], call: unrouted },
  ...each('redriveRouterDeadLetters discardRouterDeadLetters', {
    who: managers,
    call: async (world) => ({ ...(await unrouted(world)), json: { all: true, ...reason } }),
  }),
};
