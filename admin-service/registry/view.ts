import { type DataSource, MoreThan } from 'typeorm';
import type { Quotas } from '../../sdk/protocol/api/members.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import {
  type Channel,
  Channels,
  type Credential,
  Credentials,
  type EnabledExtension,
  EnabledExtensions,
  type Member,
  Members,
  type RegistryState,
  RegistryStates,
  type Subscription,
  Subscriptions,
} from './entities.js';
import { nameKey, notFound } from './names.js';
import { isRegistered, transact } from './registry.js';

export type Reader = Subscription & { readerId: number };

/** Rows by id for good, since old messages name them, and by name until they end. */
class Directory<Row extends Member | Channel> {
  readonly byId = new Map<number, Row>();
  readonly byKey = new Map<string, Row>();

  put(row: Row): void {
    this.byId.set(row.id, row);
    if (!row.endedAt) this.byKey.set(row.key, row);
    else if (this.byKey.get(row.key)?.id === row.id) this.byKey.delete(row.key);
  }

  /** The first that have not ended and match, after an id. Ids rise in commit order, so the map is in theirs. */
  list(after: number, take: number, matches: (row: Row) => boolean): Row[] {
    const rows: Row[] = [];
    for (const row of this.byId.values()) {
      if (rows.length === take) break;
      if (row.id > after && !row.endedAt && matches(row)) rows.push(row);
    }
    return rows;
  }

  get(id: number): Row {
    const row = this.byId.get(id);
    if (!row) throw new Error(`The registry view has no row ${id} yet`);
    return row;
  }
}

/** The registry in memory, as of one version, so that a message costs no look-up in PostgreSQL. */
export class RegistryView {
  /** Loads what has changed. On return, the view has every change that was committed before the call. */
  readonly refresh = coalesce(() => this.loadChanges());
  private readonly members = new Directory<Member>();
  private readonly channels = new Directory<Channel>();
  private readonly credentialsById = new Map<number, Credential>();
  private readonly credentialsByLookup = new Map<string, Credential>();
  private readonly subscriptions = new Map<number, Map<number, Subscription>>();
  private readonly readersById = new Map<number, Reader>();
  private readonly readersByChannel = new Map<number, Reader[]>();
  private readonly extensionsById = new Map<number, EnabledExtension>();
  private readonly extensionsByChannel = new Map<number, EnabledExtension[]>();
  private readonly listeners: (() => unknown)[] = [];
  /** The version that every listener has acted on. */
  appliedVersion = -1;

  private constructor(
    private readonly store: DataSource,
    public state: RegistryState,
  ) {}

  static async load(store: DataSource): Promise<RegistryView> {
    const view = new RegistryView(store, await store.manager.findOneByOrFail(RegistryStates, { id: 1 }));
    await view.refresh();
    return view;
  }

  /** A change is not in force until the promises that listeners return have resolved. */
  onChange(listener: () => unknown): void {
    this.listeners.push(listener);
  }

  member(id: number): Member {
    return this.members.get(id);
  }

  channel(id: number): Channel {
    return this.channels.get(id);
  }

  findMember(name: string): Member | undefined {
    return this.members.byKey.get(nameKey(name));
  }

  memberNamed(name: string): Member {
    const member = this.findMember(name);
    if (!member || !isRegistered(member)) throw notFound('member', name);
    return member;
  }

  findChannel(name: string): Channel | undefined {
    return this.channels.byKey.get(nameKey(name));
  }

  channelNamed(name: string): Channel {
    const channel = this.findChannel(name);
    if (channel) return channel;
    throw name.startsWith('@') ? notFound('member', name.slice(1)) : notFound('channel', name);
  }

  /** No plain index finds part of a name, and to look through them all is quicker here than in PostgreSQL. */
  async listMembers(after: number, take: number, matches: (member: Member) => boolean): Promise<Member[]> {
    await this.catchUp();
    return this.members.list(after, take, matches);
  }

  async listChannels(
    after: number,
    take: number,
    matches: (channel: Channel) => boolean,
  ): Promise<Channel[]> {
    await this.catchUp();
    return this.channels.list(after, take, matches);
  }

  /** Undefined once it is revoked. */
  credential(id: number): Credential | undefined {
    return this.credentialsById.get(id);
  }

  findCredential(lookup: string): Credential | undefined {
    return this.credentialsByLookup.get(lookup);
  }

  allCredentials(): Credential[] {
    return [...this.credentialsById.values()];
  }

  subscription(channelId: number, memberId: number): Subscription | undefined {
    return this.subscriptions.get(channelId)?.get(memberId);
  }

  subscriptionsOf(channelId: number): Subscription[] {
    return [...(this.subscriptions.get(channelId)?.values() ?? [])];
  }

  /** Undefined once the right to read has ended. */
  reader(readerId: number): Reader | undefined {
    return this.readersById.get(readerId);
  }

  allReaders(): Reader[] {
    return [...this.readersById.values()];
  }

  readersOf(channelId: number): readonly Reader[] {
    let readers = this.readersByChannel.get(channelId);
    if (!readers) {
      readers = this.subscriptionsOf(channelId).filter(isReader);
      this.readersByChannel.set(channelId, readers);
    }
    return readers;
  }

  /** Those that are enabled on a channel, in their order. */
  extensionsOn(channelId: number): readonly EnabledExtension[] {
    return this.extensionsByChannel.get(channelId) ?? [];
  }

  /** Also finds one that has been disabled. */
  extension(id: number): EnabledExtension | undefined {
    return this.extensionsById.get(id);
  }

  allExtensions(): EnabledExtension[] {
    return [...this.extensionsByChannel.values()].flat();
  }

  quotasOf(member: Member): Quotas {
    return { ...this.state.policy.quotas, ...member.quotas };
  }

  /** For a caller that has read rows from the database, which may be newer than the view. */
  async catchUp(version?: number): Promise<void> {
    version ??= (await this.store.manager.findOneByOrFail(RegistryStates, { id: 1 })).version;
    if (version > this.state.version) await this.refresh();
  }

  private async loadChanges(): Promise<void> {
    const changed = { where: { version: MoreThan(this.appliedVersion) }, order: { id: 'ASC' } } as const;
    const loaded = await transact(this.store, 'REPEATABLE READ', async (manager) => ({
      state: await manager.findOneByOrFail(RegistryStates, { id: 1 }),
      members: await manager.find(Members, changed),
      credentials: await manager.find(Credentials, changed),
      channels: await manager.find(Channels, changed),
      subscriptions: await manager.find(Subscriptions, changed),
      extensions: await manager.find(EnabledExtensions, changed),
    }));
    this.state = loaded.state;
    for (const member of loaded.members) this.members.put(member);
    for (const credential of loaded.credentials) this.putCredential(credential);
    for (const channel of loaded.channels) this.channels.put(channel);
    for (const subscription of loaded.subscriptions) this.putSubscription(subscription);
    for (const extension of loaded.extensions) this.putExtension(extension);
    await Promise.all(this.listeners.map((listener) => listener()));
    this.appliedVersion = loaded.state.version;
  }

  private putCredential(credential: Credential): void {
    if (!credential.endedAt) {
      this.credentialsById.set(credential.id, credential);
      this.credentialsByLookup.set(credential.lookup, credential);
    } else if (this.credentialsById.delete(credential.id)) {
      this.credentialsByLookup.delete(credential.lookup);
    }
  }

  private putExtension(extension: EnabledExtension): void {
    this.extensionsById.set(extension.id, extension);
    const others = this.extensionsOn(extension.channelId).filter(({ id }) => id !== extension.id);
    const enabled = extension.endedAt ? others : [...others, extension];
    this.extensionsByChannel.set(
      extension.channelId,
      enabled.sort((a, b) => a.place - b.place),
    );
  }

  private putSubscription(subscription: Subscription): void {
    const { channelId, memberId } = subscription;
    const ofChannel = this.subscriptions.get(channelId) ?? new Map<number, Subscription>();
    this.subscriptions.set(channelId, ofChannel);
    this.readersByChannel.delete(channelId);
    this.readersById.delete(ofChannel.get(memberId)?.readerId ?? 0);
    ofChannel.delete(memberId);
    if (subscription.endedAt) return;
    ofChannel.set(memberId, subscription);
    if (isReader(subscription)) this.readersById.set(subscription.readerId, subscription);
  }
}

function isReader(subscription: Subscription): subscription is Reader {
  return subscription.readerId !== null;
}
