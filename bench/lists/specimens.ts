/* One of each thing, made through the API. population.ts and traffic.ts copy their rows. */
import { connect, type Gateway } from '../../sdk/index.js';
import { pause } from '../../sdk/protocol/waiting.js';
import type { Installation } from '../installation.js';
import { password } from '../quayside.js';
import { type Role, roles, type Stage } from './stage.js';

const daySeconds = 86_400;

export async function registerMembers({ admin, gateway }: Installation): Promise<Stage['members']> {
  const entries = roles.map(async (name): Promise<[Role, Gateway]> => {
    await admin.members.register({ name, password, role: name === 'overseer' ? 'administrator' : 'user' });
    return [name, await connect({ url: gateway.url, member: name, password })];
  });
  return Object.fromEntries(await Promise.all(entries)) as Stage['members'];
}

/** `endpointUrl` takes the webhooks' requests, and those for a feed. */
export async function makeSpecimens(stage: Stage, endpointUrl: string): Promise<void> {
  const { owner, sender, newcomer } = stage.members;
  for (const name of [
    'topic',
    'bulletin',
    'moderated',
    'failing',
    'archive',
    'pushed',
    'routed',
    'control',
  ]) {
    const moderation = name === 'moderated' ? 'owner' : 'none';
    await owner.channels.create({ name, moderation, description: `All that concerns the ${name} cases` });
    await owner.subscriptions.set(name, 'sender', { right: 'write' });
    await owner.subscriptions.set(name, 'reader', { right: 'read' });
  }
  await newcomer.channels.create({ name: 'quiet' });
  await newcomer.subscriptions.ask('topic');
  await owner.deputies.appoint('topic', 'reader');
  await owner.extensions.enable('topic', 'history', {});
  await sender.credentials.issueKey('sender', { name: 'portal' });
  await owner.alliances.found({ name: 'league' });
  await owner.resources.upload('schema', {
    entry: 'form.json',
    files: { 'form.json': '{"type": "object"}' },
  });
  await sender.feeds.poll('topic', { url: endpointUrl, intervalSeconds: daySeconds });
  await stage.call('sender', { method: 'POST', path: '/v1/transactions', json: { timeoutSeconds: 600 } });

  await sender.send('moderated', 'an application');
  const { id } = await sender.send('failing', 'an opinion');
  await owner.subscriptions.setAside('failing', 'reader', { id });
  await makeArchive(stage);
  await makeRouter(stage);
  await makeWebhooks(stage, endpointUrl);
}

/** Each message that it is sent becomes history, an audit entry, a tracked message, a condition and a case. */
async function makeArchive({ members: { owner } }: Stage): Promise<void> {
  await owner.extensions.enable('archive', 'history', {});
  await owner.extensions.enable('archive', 'audit', {});
  await owner.extensions.enable('archive', 'tracking', {
    conditions: [{ expect: 'acknowledgement', withinSeconds: daySeconds }],
  });
  await owner.extensions.enable('archive', 'process', {
    steps: { application: { type: 'application' }, decision: { type: 'decision' } },
    pattern: '(application, decision)',
  });
}

async function makeRouter({ members: { owner, sender, reader } }: Stage): Promise<void> {
  await owner.subscriptions.remove('routed', 'reader');
  await owner.subscriptions.set('control', 'reader', { right: 'write' });
  await owner.extensions.enable('routed', 'router', { control: 'control', services: { reader: {} } });
  await reader.router.announce('control', { rules: [{ type: 'claim' }] });
  await sender.send('routed', 'a claim', { type: 'claim' });
  await sender.send('routed', 'a riddle', { type: 'riddle' });
}

async function makeWebhooks({ members: { sender, reader } }: Stage, url: string): Promise<void> {
  for (const source of ['pushed', reader.mailbox]) {
    await reader.webhooks.set(source, { url });
    const { id } = await sender.send(source, 'a reminder');
    while ((await sender.track(id)).recipients[0]?.status !== 'acknowledged') await pause(50);
  }
}
