import { afterAll, beforeAll } from '@jest/globals';
import type { NewChannel, Notices, SubscriptionChange, Target } from '../../sdk/index.js';
import { password, type System, unique } from '../support/system.js';
import type { Actor, Driver, Options, Received } from './drivers/driver.js';

/** Members and channels for the tests of one `describe` block, all acting through one driver. */
class Stage {
  admin!: Actor;
  readonly actors: Actor[] = [];

  constructor(
    private readonly system: System,
    private readonly driver: Driver,
  ) {}

  async logIn(name: string, given = password, url = this.system.url) {
    const actor = await this.driver.logIn(url, name, given);
    this.actors.push(actor);
    return actor;
  }

  async member(stem: string) {
    return this.logIn((await this.admin.members.register({ name: unique(stem), password })).name);
  }

  /** A new channel with a new owner. */
  async channel(settings: Partial<NewChannel> = {}) {
    const owner = await this.member('owner');
    const channel = settings.name ?? unique('channel');
    await owner.channels.create({ name: channel, ...settings });
    const subscriber = async (stem: string, terms?: SubscriptionChange) => {
      const member = await this.member(stem);
      await owner.subscriptions.set(channel, member.name, terms);
      return member;
    };
    return { owner, channel, subscriber };
  }

  async channelWithReader(settings?: Partial<NewChannel>, terms?: SubscriptionChange) {
    const scene = await this.channel(settings);
    return { ...scene, reader: await scene.subscriber('reader', terms) };
  }

  async channelWithWriter(settings?: Partial<NewChannel>) {
    const scene = await this.channelWithReader(settings);
    return { ...scene, writer: await scene.subscriber('writer', { right: 'write' }) };
  }
}

export function useStage(system: System, driver: Driver) {
  const stage = new Stage(system, driver);
  beforeAll(async () => {
    stage.admin = await stage.logIn('admin');
  });
  afterAll(() => Promise.all(stage.actors.map((actor) => actor.close())));
  return stage;
}

/** Sends one after the other, and returns the ids. */
export async function sendEach(sender: Actor, target: Target, bodies: string[], options?: Options) {
  const ids: string[] = [];
  for (const body of bodies) ids.push((await sender.send(target, body, options)).id);
  return ids;
}

/** Receives and acknowledges, up to and including the message that `isLast` accepts. */
async function readUntil(
  actor: Actor,
  target: Target,
  isLast: (message: Received, count: number) => boolean,
) {
  const inbox = actor.open(target);
  const messages: Received[] = [];
  try {
    for (;;) {
      const message = await inbox.next();
      await message.acknowledge();
      if (isLast(message, messages.push(message))) return messages;
    }
  } finally {
    await inbox.close();
  }
}

export function read(actor: Actor, target: Target, count = 1) {
  return readUntil(actor, target, (_message, soFar) => soFar === count);
}

export async function readTexts(actor: Actor, target: Target, count = 1) {
  return (await read(actor, target, count)).map(({ body }) => body.toString());
}

/** The body of the next notice of a type; other messages before it are passed over. */
export async function nextNotice<Type extends keyof Notices>(actor: Actor, type: Type, at = actor.mailbox) {
  const messages = await readUntil(
    actor,
    at,
    (message) => message.type === type && message.sender === 'quayside',
  );
  return JSON.parse(messages.at(-1)!.body.toString()) as Notices[Type];
}

/** For `rejects.toMatchObject`. */
export function refusal(code: string, details?: object) {
  return details ? { code, details } : { code };
}
