import { generateKeyPairSync } from 'node:crypto';
import { password, unique } from '../../support/system.js';
import { newCertificateOf } from '../authority.js';
import type { Actor, World } from '../world.js';
import {
  anyone,
  asNewVisitor,
  each,
  managers,
  members,
  overseers,
  participants,
  type Rules,
  senders,
  supervisors,
} from './rule.js';

const byPassword = { needsPassword: true } as const;
const named = () => ({ json: { name: unique('new') } });
const publicKey = () => ({ key: generateKeyPairSync('ed25519').publicKey.export({ format: 'jwk' }) });

async function newcomer(world: World) {
  const owner = await world.member();
  return { params: { name: owner.name }, cast: { owner, ownersKey: await world.keyOf(owner) } };
}

async function apiKey({ cast: { owner } }: World) {
  return { params: { id: (await owner.must('POST', '/members/owner/api-keys', { name: 'Spare' })).id } };
}

async function signingKey({ cast: { owner } }: World) {
  const { id } = await owner.must('POST', '/members/owner/keys', publicKey());
  return { params: { id }, after: () => owner.must('POST', `/members/owner/keys/${id}/revoke`) };
}

async function request(world: World) {
  const channel = await world.bareChannel();
  return { params: { id: (await world.cast.reader.must('POST', `/channels/${channel}/requests`)).id } };
}

/** An alliance that `owner` leads, and that `reader` is invited to. */
async function alliance({ cast: { owner } }: World) {
  const { name } = await owner.must('POST', '/alliances', { name: unique('alliance'), invite: ['reader'] });
  return { params: { name }, after: () => owner.call('DELETE', `/v1/alliances/${name}`) };
}

function withPart(place: string) {
  return async (world: World) => {
    const channel = await world.bareChannel();
    await world.cast.owner.must('PUT', `/channels/${channel}/${place}`, {});
    return { params: { channel, member: place.split('/')[1] } };
  };
}

/** Another session of the caller, as the call ends it. A key has none, and stays. */
async function spareSession(world: World, caller: Actor) {
  if (caller.name === 'alliance') return { cast: { alliance: await world.logIn('ally', 'alliance') } };
  return { cast: { [caller.name]: await world.logIn(caller.name) } };
}

export const registryRules: Rules = {
  // The gateway
  ...each('health readiness describeApi', { who: anyone }),
  ...each('metrics diagnose', { who: supervisors }),
  getPolicy: { who: members },
  ...each('changePolicy changeQuotas', { who: ['administrator'] }),

  // Members
  logIn: { who: anyone, call: () => ({ json: { name: 'outsider', password } }) },
  logOut: { who: members, call: spareSession },
  exchangeCredential: { who: ['ownersKey', 'administratorsKey'] },
  ...each('getOwnMember listMembers getMember', { who: members }),
  registerMember: { who: ['administrator'], call: named },
  askToRegister: { who: anyone, call: () => ({ ...named(), ...asNewVisitor() }) },
  inviteMember: { who: ['administrator'], ...byPassword },
  acceptInvitation: {
    who: anyone,
    call: async ({ system }) => ({
      json: { invitation: (await system.admin.members.register(named().json)).invitation, password },
    }),
  },
  changePassword: {
    who: ['owner'],
    ...byPassword,
    call: async (world) => ({ ...(await newcomer(world)), json: { currentPassword: password, password } }),
  },
  changeRole: {
    who: ['administrator'],
    ...byPassword,
    call: async (world) => ({ ...(await newcomer(world)), json: { role: 'auditor' } }),
  },
  unregisterMember: { who: managers, call: newcomer },

  // Credentials and public keys
  issueApiKey: { who: ['owner'], ...byPassword, call: named },
  rotateApiKey: { who: ['owner'], ...byPassword, call: apiKey },
  addCertificate: {
    who: ['owner'],
    ...byPassword,
    call: () => ({ json: newCertificateOf('owner') }),
  },
  addSubject: {
    who: ['owner'],
    ...byPassword,
    call: async ({ issuer }) => ({ json: { name: 'Portal', token: await issuer.token({ sub: '17' }) } }),
  },
  revokeCredential: { who: managers, call: apiKey },
  listCredentials: { who: overseers },
  listAllCredentials: { who: supervisors },
  registerKey: { who: ['owner'], call: () => ({ json: publicKey() }) },
  listKeys: { who: members },
  getKey: {
    who: members,
    call: async (world) => ({ params: { id: await world.firstOf(world.cast.owner, '/members/owner/keys') } }),
  },
  retireKey: { who: ['owner'], call: signingKey },
  revokeKey: { who: managers, call: signingKey },

  // Channels and rights
  createChannel: { who: participants, call: named },
  ...each('listChannels getChannel listRequests', { who: members }),
  changeChannel: { who: ['owner'], call: () => ({ json: { description: 'Cases' } }) },
  destroyChannel: {
    who: managers,
    call: async (world) => ({ params: { channel: await world.bareChannel() } }),
  },
  changeSubscription: { who: ['owner'], call: () => ({ json: { right: 'read' } }) },
  getSubscription: { who: ['reader', ...overseers] },
  unsubscribe: { who: ['reader', ...managers], call: withPart('subscriptions/reader') },
  ...each('listSubscribers listSubscriptions listDeputyships', { who: overseers }),
  appointDeputy: { who: ['owner'], call: () => ({ params: { member: 'deputy' } }) },
  dismissDeputy: { who: ['deputy', ...managers], call: withPart('deputies/deputy') },
  listDeputies: { who: ['deputy', ...overseers] },
  askForRight: { who: senders, call: async (world) => ({ params: { channel: await world.bareChannel() } }) },
  getRequest: { who: ['reader', ...overseers], hidden: true, call: request },
  withdrawRequest: { who: ['reader'], hidden: true, call: request },
  ...each('approveRequest rejectRequest', { who: ['owner'], hidden: true, call: request }),

  // Alliances
  foundAlliance: { who: participants, call: named },
  listAlliances: { who: members },
  getAlliance: { who: members, call: () => ({ params: { name: 'alliance' } }) },
  inviteAlly: { who: ['owner'], call: alliance },
  joinAlliance: { who: ['reader', 'owner'], call: alliance },
  leaveAlliance: { who: ['reader', 'owner'], hidden: true, call: alliance },
  removeAlly: { who: ['reader', ...managers], call: alliance },
  dissolveAlliance: { who: managers, call: alliance },
};
