/*
 * Tries every route and socket operation as every role, against the tables in rules/. Those who must be refused
 * make the very call that then succeeds for one who may, so a faulty call cannot pass for either.
 */
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { socketOperations } from '../../broker/doors/socket-session.js';
import { errorCodes, QuaysideError } from '../../sdk/protocol/errors.js';
import { type Operation, operationsOf } from '../http/faults.js';
import { extensionRules } from './rules/extensions.js';
import { messageRules } from './rules/messages.js';
import { registryRules } from './rules/registry.js';
import type { Attempt, Rule } from './rules/rule.js';
import { openLink, type SocketAttempt, socketRules } from './rules/socket.js';
import { transactionRules } from './rules/transactions.js';
import { type Actor, type Role, roles, secret, World } from './world.js';

type Outcome = { status: number; text: string };
type Prepared = Pick<Attempt, 'cast' | 'after'>;

const routeRules = { ...messageRules, ...registryRules, ...extensionRules, ...transactionRules };
const keyHolders: Partial<Record<Role, Role>> = { ownersKey: 'owner', administratorsKey: 'administrator' };
const withoutBodies: Role[] = [
  'stranger',
  'outsider',
  'alliance',
  'auditor',
  'administrator',
  'administratorsKey',
];
const world = new World();
let operations: Operation[];

beforeAll(async () => {
  await world.start();
  operations = operationsOf((await world.cast.stranger.call('GET', '/openapi.json')).json);
}, 120_000);
afterAll(() => world.stop());

function isPermitted({ who, needsPassword }: Rule<unknown>, role: Role) {
  return who.includes(role) || (!needsPassword && who.includes(keyHolders[role]!));
}

/** What an answer gives away: a body, or to a member with no part in anything, that a message exists. */
function leakIn(role: Role, text: string, prepared: object) {
  const forms = [secret, `"${secret}"`].flatMap((body) => [body, btoa(body).slice(0, 16)]);
  if (withoutBodies.includes(role) && forms.some((body) => text.includes(body))) return 'a body';
  const unasked = [world.published, world.held].filter((id) => !JSON.stringify(prepared).includes(id));
  return role === 'outsider' && unasked.some((id) => text.includes(id)) ? "a message's id" : undefined;
}

async function breachesOf<Call extends Prepared>(
  rule: Rule<Call>,
  make: (as: Actor, call: Call) => Promise<Outcome>,
) {
  const breaches: string[] = [];
  const attempt = async (role: Role, call: Call, isRight: (status: number) => boolean) => {
    const { status, text } = await make(call.cast?.[role] ?? world.cast[role], call);
    if (!isRight(status)) breaches.push(`${role} got ${status} ${text.slice(0, 200)}`);
    const leak = leakIn(role, text, call);
    if (leak) breaches.push(`${role} was shown ${leak}`);
  };
  const permitted = roles.filter((role) => isPermitted(rule, role));
  expect(permitted).not.toEqual([]);
  for (const role of permitted) {
    const call = (await rule.call?.(world, world.cast[role])) ?? ({} as Call);
    for (const other of role === permitted[0] ? roles.filter((one) => !permitted.includes(one)) : []) {
      const refusals = other === 'stranger' ? [401] : rule.hidden ? [403, 404] : [403];
      await attempt(other, call, (status) => refusals.includes(status));
    }
    await attempt(role, call, (status) => status >= 200 && status < 300);
    await call.after?.();
  }
  return breaches;
}

async function callRoute({ method, path }: Operation, actor: Actor, { params, query, ...options }: Attempt) {
  const values = { channel: 'cases', member: 'reader', name: 'owner', index: '0', version: '1', ...params };
  const address = path.replace(/\{(\w+)\}/g, (_match, name) => encodeURIComponent(values[name]));
  const { status, bytes } = await actor.call(method, query ? `${address}?${query}` : address, options);
  const text = bytes.toString();
  // SOAP 1.1 gives every fault the status 500, and the gateway's code in its detail.
  const isRefusedBySoap = status === 500 && /<soap:Fault>.*>forbidden</.test(text);
  return { status: isRefusedBySoap ? 403 : status, text };
}

async function callSocket(operation: string, actor: Actor, { value, batches }: SocketAttempt) {
  const refusal = ({ code, message }: QuaysideError) => ({
    status: errorCodes[code].status,
    text: message,
  });
  try {
    const link = await openLink(actor);
    const answer = await link
      .call(operation, { value, batches })
      .finally(() => (link.close('done'), link.ended));
    const problem = (answer.value as { outcomes?: { problem? }[] } | null)?.outcomes?.[0].problem;
    if (problem) return refusal(QuaysideError.from(problem));
    return {
      status: 200,
      text: JSON.stringify(answer.value) + answer.batches?.map(({ bodies }) => String(bodies)),
    };
  } catch (error) {
    return refusal(error as QuaysideError);
  }
}

test('every route and socket operation states who may call it, in rules/', () => {
  expect(Object.keys(routeRules).sort()).toEqual(operations.map(({ operationId }) => operationId).sort());
  expect(Object.keys(socketRules).sort()).toEqual([...socketOperations].sort());
});

test.each(Object.entries(routeRules))(
  '%s is open to those of its rule, and to nobody else',
  async (id, rule) => {
    const operation = operations.find(({ operationId }) => operationId === id)!;
    expect(await breachesOf(rule, (actor, call) => callRoute(operation, actor, call))).toEqual([]);
  },
);

test.each(Object.entries(socketRules))(
  '%s on a socket is open to those of its rule, and to nobody else',
  async (name, rule) => {
    expect(await breachesOf(rule, (actor, call) => callSocket(name, actor, call))).toEqual([]);
  },
);
