/* What every example needs before its own story: an administrator, fresh members, and a clean end. */
import { randomBytes } from 'node:crypto';
import { connect, type Gateway, type NewChannel } from 'quayside/sdk';
import { heading } from './narration.js';
import { connectAsAdministrator, findGateway } from './running-gateway.js';

export class Stage {
  /** By member, for a program that speaks plain HTTP. */
  readonly passwords = new Map<string, string>();
  private readonly connections: Gateway[] = [];

  constructor(
    readonly administrator: Gateway,
    readonly url: string,
  ) {}

  /** Registers and connects a member for each role, in place of those of an earlier run. */
  async cast<Role extends string>(
    roles: readonly Role[],
    nameOf: (role: Role) => string,
  ): Promise<Record<Role, Gateway>> {
    await this.remove(roles.map(nameOf));
    const cast = {} as Record<Role, Gateway>;
    for (const role of roles) {
      const member = nameOf(role);
      const password = randomBytes(24).toString('base64url');
      await this.administrator.members.register({ name: member, password });
      this.passwords.set(member, password);
      cast[role] = await connect({ url: this.url, member, password });
      this.connections.push(cast[role]);
    }
    return cast;
  }

  async createChannel(owner: Gateway, channel: NewChannel): Promise<void> {
    const answer = await owner.channels.create(channel);
    // Where the gateway's policy asks for an administrator's approval, the answer is a request.
    if ('status' in answer) await this.administrator.requests.approve(answer.id);
  }

  async close(): Promise<void> {
    const connections = [this.administrator, ...this.connections];
    await Promise.all(connections.map((connection) => connection.close({ timeoutMs: 5000 })));
  }

  /** An earlier run may have stopped anywhere, so whatever is left of it goes, with its messages. */
  private async remove(names: string[]): Promise<void> {
    const { channels, members } = this.administrator;
    for await (const { name } of members.list()) {
      if (!names.includes(name)) continue;
      for await (const channel of channels.list({ owner: name })) {
        await channels.destroy(channel.name, { force: true });
      }
      await members.unregister(name, { force: true });
    }
  }
}

/** Plays an example on the running gateway. A failure is explained in a line, and sets the exit code. */
export async function perform(play: (stage: Stage) => Promise<void>): Promise<void> {
  let stage: Stage | undefined;
  try {
    const address = await findGateway();
    stage = new Stage(await connectAsAdministrator(address), address.url);
    heading(`Setting up, at ${address.url}`);
    await play(stage);
  } catch (error) {
    process.exitCode = 1;
    console.error(`The demo stopped. ${error instanceof Error ? error.message : String(error)}`);
  } finally {
    await stage?.close();
  }
}
