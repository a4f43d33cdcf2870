/* Members, channels and rights. This is the place to change the rules: the agencies' code knows none of them. */
import { randomBytes } from 'node:crypto';
import { connect, type Gateway, type NewChannel } from 'quayside/sdk';
import { advisers, type Agency, applicationsChannel, memberName, opinionsChannel } from './agreement.js';
import { say } from './narration.js';

export type Agencies = Record<Agency, Gateway>;

/** Where the municipality collects the opinions on each case. No agency's program uses it. */
export const dossiersChannel = 'demo-dossiers';

const everyone: Agency[] = ['portal', 'municipality', ...advisers];

/** Registers and connects every agency. `onConnected` hears of each connection, for the caller to close. */
export async function setUp(
  administrator: Gateway,
  url: string,
  onConnected: (connection: Gateway) => void,
): Promise<Agencies> {
  await removeEarlierRun(administrator);

  const agencies = {} as Agencies;
  for (const agency of everyone) {
    const member = memberName(agency);
    const password = randomBytes(24).toString('base64url');
    await administrator.members.register({ name: member, password });
    agencies[agency] = await connect({ url, member, password });
    onConnected(agencies[agency]);
  }
  say('administrator', `registers ${everyone.join(', ')}`);

  await openApplicationsChannel(administrator, agencies);
  await openOpinionsChannels(administrator, agencies);
  await createChannel(administrator, agencies.municipality, { name: dossiersChannel, collecting: true });
  return agencies;
}

/** Only the municipality reads applications, and each is held until the municipality approves it. */
async function openApplicationsChannel(administrator: Gateway, agencies: Agencies): Promise<void> {
  const { municipality, portal } = agencies;
  await createChannel(administrator, municipality, {
    name: applicationsChannel,
    description: 'Applications for a business licence',
    collecting: true,
    moderation: 'owner',
  });
  say('municipality', `opens ${applicationsChannel}, where each message needs its approval`);

  const request = await portal.subscriptions.ask(applicationsChannel, { right: 'write' });
  say('portal', `asks for the right to write to ${applicationsChannel}`);
  await municipality.requests.approve(request.id);
  say('municipality', 'grants that right');
}

/** The municipality and an adviser both read and write, and nothing is held. */
async function openOpinionsChannels(administrator: Gateway, { municipality }: Agencies): Promise<void> {
  for (const adviser of advisers) {
    const name = opinionsChannel(adviser);
    await createChannel(administrator, municipality, { name, moderation: 'none' });
    await municipality.subscriptions.set(name, municipality.member, { right: 'read' });
    await municipality.subscriptions.set(name, memberName(adviser), { right: 'use' });
    say('municipality', `opens ${name}, for itself and ${adviser}`);
  }
}

async function createChannel(administrator: Gateway, owner: Gateway, channel: NewChannel): Promise<void> {
  const answer = await owner.channels.create(channel);
  // Where the gateway's policy asks for an administrator's approval, the answer is a request.
  if ('status' in answer) await administrator.requests.approve(answer.id);
}

/** An earlier run may have stopped anywhere, so whatever is left of it goes, with its messages. */
async function removeEarlierRun(administrator: Gateway): Promise<void> {
  const names = everyone.map(memberName);
  for await (const { name } of administrator.members.list()) {
    if (!names.includes(name)) continue;
    for await (const channel of administrator.channels.list({ owner: name })) {
      await administrator.channels.destroy(channel.name, { force: true });
    }
    await administrator.members.unregister(name, { force: true });
  }
}
