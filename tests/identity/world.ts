import { connect, type Gateway } from '../../sdk/index.js';
import { type CallOptions, form, formType, HttpClient, part } from '../http/client.js';
import { Endpoint } from '../support/endpoint.js';
import { migratedEnvironment, password, System, unique } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { Provider } from './provider.js';

/** In the body of every message that administrators, auditors and outsiders must not see. */
export const secret = 'CONFIDENTIAL';

/** A member with a session, and each is named after its role. */
export class Actor extends HttpClient {
  constructor(
    url: string,
    readonly name: string,
    readonly token?: string,
  ) {
    super(url, token && `Bearer ${token}`);
  }

  /** For setting the scene: the call must succeed. */
  async must(method: string, path: string, json?: unknown, options?: CallOptions) {
    const answer = await this.call(method, `/v1${path}`, { json, ...options });
    if (answer.status >= 300) throw new Error(`${this.name}: ${method} ${path}: ${answer.bytes}`);
    return answer.json;
  }
}

const people = ['outsider', 'writer', 'reader', 'deputy', 'owner', 'auditor', 'administrator'] as const;
/** `alliance` is a session that acts as one, with the right to write. A key has the role of its member. */
export const roles = ['stranger', ...people, 'alliance', 'ownersKey', 'administratorsKey'] as const;
export type Role = (typeof roles)[number];
export type Cast = Record<Role, Actor>;

/** One member for each role, around the channel `cases`. */
export class World {
  readonly system = new System();
  readonly endpoint = new Endpoint();
  readonly issuer = new Provider();
  readonly cast = {} as Cast;
  /** Messages of `writer` on `cases`. The second stays held. */
  published!: string;
  held!: string;
  private provider!: Gateway;

  async start() {
    const { system, cast } = this;
    await Promise.all([this.endpoint.start(), this.issuer.start()]);
    await system.start({
      ...(await migratedEnvironment()),
      ...this.issuer.settings,
      QUAYSIDE_TRUSTED_PROXIES: 'loopback',
    });
    cast.stranger = new Actor(system.url, 'stranger');
    for (const name of people)
      cast[name] = await this.member(name, name === 'auditor' || name === 'administrator' ? name : 'user');
    cast.ownersKey = await this.keyOf(cast.owner);
    cast.administratorsKey = await this.keyOf(cast.administrator);
    await (await this.member('ally')).must('POST', '/alliances', { name: 'alliance' });
    cast.alliance = await this.logIn('ally', 'alliance');

    await this.channel('cases', { audit: {}, history: {}, tracking: {} });
    this.published = await this.hold();
    await cast.owner.must('POST', `/channels/cases/held/${this.published}/approve`);
    await this.channel('waiting');
    this.held = await this.hold('waiting');
    for (const name of ['work', 'sockets']) await this.channel(name);

    await this.channel('calls', {}, 'none');
    await cast.owner.must('DELETE', '/channels/calls/subscriptions/reader');
    this.provider = await connect({ url: system.url, token: (await this.member('provider')).token! });
    await cast.owner.must('PUT', '/channels/calls/subscriptions/provider');
    for (const source of ['calls', this.provider.mailbox]) await this.provider.serve(source, () => 'Done');
  }

  async stop() {
    await this.provider.close();
    await Promise.all([this.system.stop(), this.endpoint.stop(), this.issuer.server.stop()]);
  }

  async member(name = unique('member'), role: 'user' | 'auditor' | 'administrator' = 'user') {
    await this.system.admin.members.register({ name, password, role });
    return this.logIn(name);
  }

  async logIn(name: string, actingAs?: string) {
    const { token } = await this.cast.stranger.must('POST', '/sessions', { name, password, actingAs });
    return new Actor(this.system.url, actingAs ?? name, token);
  }

  async keyOf(member: Actor) {
    const { key } = await member.must('POST', `/members/${member.name}/api-keys`, { name: 'Application' });
    return new Actor(this.system.url, member.name, key);
  }

  /** A channel on which everyone has the part that its role says. */
  async channel(name = unique('channel'), extensions: Record<string, object> = {}, moderation = 'owner') {
    const { owner } = this.cast;
    await owner.must('POST', '/channels', { name, moderation });
    for (const [member, right] of Object.entries({ reader: 'read', writer: 'write', alliance: 'write' }))
      await owner.must('PUT', `/channels/${name}/subscriptions/${member}`, { right });
    await owner.must('PUT', `/channels/${name}/deputies/deputy`);
    for (const [extension, settings] of Object.entries(extensions))
      await owner.must('PUT', `/channels/${name}/extensions/${extension}`, settings);
    return name;
  }

  /** A channel of `owner` that nobody else has a part in. */
  async bareChannel(): Promise<string> {
    return (await this.cast.owner.must('POST', '/channels', { name: unique('channel') })).name;
  }

  async hold(channel = 'cases'): Promise<string> {
    const body = form(part('name=body', secret), part('name=attachment', secret));
    const headers = { 'content-type': formType, 'quayside-correlation-id': 'case-17' };
    return (
      await this.cast.writer.must('POST', `/channels/${channel}/messages`, undefined, { body, headers })
    ).id;
  }

  async publish(channel: string, headers = {}): Promise<string> {
    return (await this.cast.owner.must('POST', `/channels/${channel}/messages`, secret, { headers })).id;
  }

  /** Acknowledges all that waits at `/mailbox` or `/channels/NAME`. */
  async drain(member: Actor, source: string) {
    for (;;) {
      const { messages } = await member.must('POST', `${source}/receive`, { max: 1000 });
      if (messages.length === 0) return;
      await member.must('POST', `${source}/acknowledge`, {
        receipts: messages.map(({ receipt }) => receipt),
      });
    }
  }

  async take(member: Actor, source: string): Promise<{ id: string; receipt: string }> {
    return (await member.must('POST', `${source}/receive`, { max: 1, waitSeconds: 10 })).messages[0];
  }

  /** A dead letter of `reader` on `work`. */
  async deadLetter() {
    await this.publish('work');
    const { id, receipt } = await this.take(this.cast.reader, '/channels/work');
    await this.cast.reader.must('POST', '/channels/work/reject', { receipts: [receipt], reason: 'No' });
    return id;
  }

  /** Waits until the first item of a list is there. */
  firstOf(member: Actor, path: string) {
    return eventually(async () => (await member.must('GET', path)).items[0].id as string);
  }
}
