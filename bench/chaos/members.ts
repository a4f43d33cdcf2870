import { randomUUID } from 'node:crypto';
import { connect } from '../../sdk/index.js';
import { entitlements, mailboxOwner, moderatedChannel, owner } from './cast.js';
import type { Deployment } from './deployment.js';
import { enableExtensions } from './extensions.js';
import { HttpClient } from './http-client.js';

export type TokenOf = (member: string) => string;

/** Registers the cast, logs each member in, and creates the channels. */
export async function enrol({ url, adminPassword }: Deployment): Promise<TokenOf> {
  const password = randomUUID();
  const tokens = new Map<string, string>();
  const admin = await connect({ url, member: 'admin', password: adminPassword });
  for (const name of new Set([owner, ...entitlements.map(({ member }) => member)])) {
    await admin.members.register({ name, password });
    const { status, body } = await new HttpClient(url, '').call('POST', '/v1/sessions', { name, password });
    if (status !== 201) throw new Error(`${name} could not log in: ${JSON.stringify(body)}`);
    tokens.set(name, (body as { token: string }).token);
  }
  await admin.close();

  const founder = await connect({ url, member: owner, password });
  for (const name of new Set(entitlements.map(({ channel }) => channel))) {
    if (mailboxOwner(name) !== undefined) continue;
    await founder.channels.create({ name, moderation: name === moderatedChannel ? 'owner' : 'none' });
  }
  await enableExtensions(founder);
  await founder.close();
  return (member) => tokens.get(member) ?? '';
}
