/* Members, channels and rights. This is the place to change the rules: the agencies' code knows none of them. */
import type { Gateway } from 'quayside/sdk';
import { say } from '../narration.js';
import type { Stage } from '../stage.js';
import { advisers, type Agency, applicationsChannel, memberName, opinionsChannel } from './agreement.js';

export type Agencies = Record<Agency, Gateway>;

/** Where the municipality collects the opinions on each case. No agency's program uses it. */
export const dossiersChannel = 'demo-dossiers';

const everyone: Agency[] = ['portal', 'municipality', ...advisers];

export async function setUp(stage: Stage): Promise<Agencies> {
  const agencies = await stage.cast(everyone, memberName);
  say('administrator', `registers ${everyone.join(', ')}`);

  await openApplicationsChannel(stage, agencies);
  await openOpinionsChannels(stage, agencies);
  await stage.createChannel(agencies.municipality, { name: dossiersChannel, collecting: true });
  return agencies;
}

/** Only the municipality reads applications, and each is held until the municipality approves it. */
async function openApplicationsChannel(stage: Stage, agencies: Agencies): Promise<void> {
  const { municipality, portal } = agencies;
  await stage.createChannel(municipality, {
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
async function openOpinionsChannels(stage: Stage, { municipality }: Agencies): Promise<void> {
  for (const adviser of advisers) {
    const name = opinionsChannel(adviser);
    await stage.createChannel(municipality, { name, moderation: 'none' });
    await municipality.subscriptions.set(name, municipality.member, { right: 'read' });
    await municipality.subscriptions.set(name, memberName(adviser), { right: 'use' });
    say('municipality', `opens ${name}, for itself and ${adviser}`);
  }
}
