import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { format } from 'node:util';
import { expect } from '@jest/globals';
import * as sdk from '../../sdk/index.js';
import * as postgres from '../../sdk/postgres/index.js';
import { password, type System } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import type { Block } from './blocks.js';
import { runScript, runShell, type Values } from './running.js';

/** What the pages call the address of a gateway on the reader's machine. */
const usualUrl = 'http://127.0.0.1:8080';

/** For each page: what its examples take for granted, and what must come of them. */
export type Walks = Record<string, (page: Page) => unknown>;

/**
 * A reader going down one page. Each step takes the next code block, and names it by some of its words, so
 * that a block which is added, moved or dropped fails the test.
 */
export class Page {
  /** What every example may use without declaring it: as a variable of the script, or of the shell. */
  readonly given: Values;
  /** Text to replace in the examples, such as a port that may be taken. */
  readonly replacements: Record<string, string>;
  readonly unread: Block[];
  private readonly printed: string[] = [];
  private readonly endings: (() => unknown)[] = [];

  constructor(
    readonly system: System,
    blocks: Block[],
  ) {
    const { url } = system;
    this.unread = [...blocks];
    this.given = { url, URL: url, password, PASSWORD: password, secret: password };
    this.replacements = { [usualUrl]: url };
  }

  /** Registers members. Each is given to scripts as `name`, and to shells as the login `$NAME`. */
  members(...names: string[]) {
    return Promise.all(
      names.map(async (name) => {
        await this.system.admin.members.register({ name, password });
        const gateway = await this.connect({ url: this.system.url, member: name, password });
        Object.assign(this.given, { [name]: gateway, [name.toUpperCase()]: `${name}:${password}` });
        return gateway;
      }),
    );
  }

  /** Creates unmoderated channels, which the others may read and write. */
  async channels(owner: sdk.Gateway, names: string[], ...others: sdk.Gateway[]) {
    for (const name of names) {
      await owner.channels.create({ name, moderation: 'none', allowUnread: true });
      for (const { member } of others) await owner.subscriptions.set(name, member, { right: 'use' });
    }
  }

  files(contents: Record<string, string>) {
    for (const [name, content] of Object.entries(contents)) {
      mkdirSync(dirname(name), { recursive: true });
      writeFileSync(name, content);
    }
  }

  /** The next block's text. */
  take(words: string) {
    const block = this.unread.shift();
    if (!block?.code.includes(words)) throw new Error(`The next block (${block?.place}) lacks "${words}"`);
    return Object.entries(this.replacements).reduce((code, pair) => code.replaceAll(...pair), block.code);
  }

  /** Passes over a block that cannot be run here. */
  skip(words: string, reason: string) {
    expect(reason).not.toBe('');
    this.take(words);
  }

  /** Runs the next block, and returns a function that reads its variables. */
  script(words: string, more: Values = {}, modules: Values = {}) {
    const console = { log: (...values: unknown[]) => this.printed.push(format(...values)) };
    const given = { ...this.given, URL, console, connect: this.connect, ...more };
    const client = { ...sdk, connect: this.connect };
    const own: Values = { 'quayside/sdk': client, 'quayside-sdk': client, 'quayside/sdk/postgres': postgres };
    return runScript(this.take(words), given, async (name) => modules[name] ?? own[name] ?? import(name));
  }

  /** Runs the next block, and returns what it printed. */
  shell(words: string, more: Values = {}, input?: string) {
    return runShell(this.take(words), { ...this.texts, ...more }, input);
  }

  /** As much of what is given as a shell can hold. */
  get texts() {
    return Object.fromEntries(Object.entries(this.given).filter(([, value]) => typeof value === 'string'));
  }

  /** Waits until a script has logged this. */
  prints(words: string) {
    return eventually(() => expect(this.printed.join('\n')).toContain(words));
  }

  readonly connect = async (options: sdk.ConnectOptions) => {
    const gateway = await sdk.connect(options);
    this.atEnd(() => gateway.close({ timeoutMs: 1000 }));
    return gateway;
  };

  atEnd(ending: () => unknown) {
    this.endings.unshift(ending);
  }

  /** Leaves the gateway empty, since the pages use the same names. */
  async close() {
    for (const ending of this.endings) await ending();
    const { channels, members, resources } = this.system.admin;
    const names = (await all(members.list())).map(({ name }) => name);
    for (const { name } of await all(channels.list())) {
      if (!['administration', 'visitor'].includes(name)) await channels.destroy(name, { force: true });
    }
    for (const { name } of await all(resources.list())) await resources.delete(name);
    for (const name of names) if (name !== 'admin') await members.unregister(name, { force: true });
  }
}

/** Takes a member's next message on a channel. */
export async function next(reader: sdk.Gateway, target: sdk.Target) {
  for await (const message of reader.messages(target, { signal: AbortSignal.timeout(15_000) })) {
    await message.acknowledge();
    return message;
  }
  throw new Error(`Nothing came for ${reader.member}`);
}

export async function tokenOf({ credentials, member }: sdk.Gateway) {
  return (await credentials.issueKey(member, { name: 'Examples' })).key;
}
