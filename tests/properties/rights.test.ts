import { beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { type Gateway, QuaysideError } from '../../sdk/index.js';
import { HttpClient } from '../http/client.js';
import { password, unique, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { ChannelModel } from './rights-model.js';
import { runs } from './seed.js';

const system = useSystem();
const members = ['portal', 'health', 'labour'];
const sdk: Record<string, Gateway> = {};
const http: Record<string, HttpClient> = {};

beforeAll(async () => {
  for (const name of members) {
    await system.admin.members.register({ name, password });
    sdk[name] = await system.connect(name);
    http[name] = await new HttpClient(system.url).as(name, password);
  }
});

const weighted = <Key extends string>(weights: Record<Key, number>) =>
  fc.constantFrom(
    ...Object.entries<number>(weights).flatMap(([key, weight]) => Array<Key>(weight).fill(key as Key)),
  );

/** Every step has every argument, and its kind uses those that it needs. */
const step = fc.record({
  kind: weighted({
    send: 8,
    grant: 5,
    decide: 3,
    trust: 4,
    moderate: 1,
    unsubscribe: 2,
    handOver: 1,
    receive: 1,
  }),
  actor: weighted({ owner: 9, portal: 1, health: 1, labour: 1 }),
  member: fc.constantFrom(...members),
  right: weighted({ read: 1, write: 1, use: 2 }),
  moderation: weighted({ owner: 1, none: 1 }),
  verdict: weighted({ approve: 2, reject: 1 }),
  force: fc.constantFrom(true, false, false),
  place: fc.nat(5),
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

async function outcomeOf(call: Promise<unknown>) {
  try {
    return ((await call) as string | undefined) ?? 'done';
  } catch (error) {
    if (error instanceof QuaysideError) return error.code;
    throw error;
  }
}

/** One channel, taken through the same steps in the gateway and in the model. */
class Trial {
  readonly channel = unique('channel');
  private readonly ids = new Map<string, string>();

  constructor(readonly model: ChannelModel) {}

  /** Returns the model's outcome, once the gateway has had the same. */
  async take({ kind, member, right, moderation, verdict, force, place, ...rest }: Step) {
    const { channel, model } = this;
    const actor = rest.actor === 'owner' ? model.owner : rest.actor;
    const { subscriptions, channels, held } = sdk[actor];
    const compare = async (expected: string, call: Promise<unknown>) => {
      expect(await outcomeOf(call.then(() => {}))).toBe(expected);
      return expected;
    };
    switch (kind) {
      case 'grant':
      case 'trust': {
        const terms = kind === 'grant' ? { right } : { moderation };
        return compare(
          model.grant(actor, member, terms, force),
          subscriptions.set(channel, member, terms, { force }),
        );
      }
      case 'unsubscribe':
        return compare(
          model.unsubscribe(actor, member, force),
          subscriptions.remove(channel, member, { force }),
        );
      case 'handOver':
        return compare(
          model.handOver(actor, member, force),
          channels.update(channel, { owner: member }, { force }),
        );
      case 'moderate':
        return compare(model.moderate(actor, moderation), channels.update(channel, { moderation }));
      case 'decide': {
        const message = model.held[place % model.held.length];
        if (!message) return 'skipped';
        const before = [...model.waiting];
        const outcome = await compare(
          model.decide(actor, message, verdict),
          held[verdict](channel, this.idOf(message)),
        );
        // Approved messages that waited behind this one are published a moment later.
        for (const gone of before.filter((other) => !model.waiting.includes(other))) {
          await system.admin.track(this.idOf(gone), { waitSeconds: 10 });
        }
        return outcome;
      }
      case 'send':
        return this.send(member);
      case 'receive':
        return this.receive(member);
    }
  }

  async expectHeld() {
    const held = await all(sdk[this.model.owner].held.list(this.channel));
    expect(held.map(({ id }) => id)).toEqual(this.model.held.map((message) => this.idOf(message)));
  }

  async receive(member: string) {
    const call = (verb: string, json: object) =>
      http[member].call('POST', `/v1/channels/${this.channel}/${verb}`, { json });
    if (!this.model.mayRead(member)) {
      expect((await call('receive', {})).status).toBe(403);
      return 'forbidden';
    }
    const expected = this.model.unreadBy(member).splice(0);
    const bodies: string[] = [];
    while (bodies.length < expected.length) {
      const { messages } = (await call('receive', { max: 100, waitSeconds: 5 })).json;
      if (messages.length === 0) break;
      bodies.push(...messages.map(({ body }) => body));
      await call('acknowledge', { receipts: messages.map(({ receipt }) => receipt) });
    }
    expect(bodies).toEqual(expected);
    expect((await sdk[member].subscriptions.status(this.channel, member)).backlog.messages).toBe(0);
    return 'done';
  }

  private async send(sender: string) {
    const body = unique(sender);
    const sending = sdk[sender].send(this.channel, body).then(({ id, status }) => {
      this.ids.set(body, id);
      return status;
    });
    const expected = this.model.send(sender, body);
    expect(await outcomeOf(sending)).toBe(expected);
    return expected;
  }

  private idOf({ body }: { body: string }) {
    return this.ids.get(body)!;
  }
}

describe('under random changes of rights, ownership and moderation', () => {
  test('the gateway and a model agree on who may send, what is held, and who gets what', async () => {
    const seen = new Set<string>();
    const steps = fc.array(step, { minLength: 40, maxLength: 60 });
    const property = fc.asyncProperty(
      weighted({ ordinary: 2, collecting: 1 }),
      fc.noBias(steps),
      async (sort, taken) => {
        const trial = new Trial(new ChannelModel(members[0], sort === 'collecting'));
        await sdk[members[0]].channels.create({ name: trial.channel, collecting: trial.model.isCollecting });
        // It opens with a grant to each member, so that messages flow from the start.
        const opening = members.map((member, index): Step => ({
          ...taken[index],
          kind: 'grant',
          actor: 'owner',
          member,
        }));
        for (const next of [...opening, ...taken.slice(members.length)]) {
          seen.add(await trial.take(next));
          await trial.expectHeld();
        }
        for (const member of members) await trial.receive(member);
        await system.admin.channels.destroy(trial.channel, { force: true });
      },
    );
    await fc.assert(property, { ...runs(10), endOnFailure: true });

    const outcomes = ['published', 'held', 'rejected', 'forbidden', 'conflict', 'undelivered_messages'];
    expect(outcomes.filter((outcome) => !seen.has(outcome))).toEqual([]);
  }, 300_000);
});
