/* What the municipality switches on while the agencies are running. Their code knows nothing of it. */
import type { Gateway } from 'quayside/sdk';
import { advisers, applicationsChannel, memberName, opinionsChannel } from './agreement.js';
import { say } from '../narration.js';
import { schemas } from './schemas.js';
import { type Agencies, dossiersChannel } from './set-up.js';

const twoDays = 2 * 86_400;
const opinionsChannels = advisers.map(opinionsChannel);

export async function enableExtensions(administrator: Gateway, agencies: Agencies): Promise<void> {
  const { municipality } = agencies;
  await validate(administrator, municipality);
  await enforceProcess(agencies);

  await municipality.extensions.enable(dossiersChannel, 'composition', {
    from: opinionsChannels,
    filter: 'message.type == "licence.opinion"',
    join: { timeoutSeconds: twoDays },
  });
  say('municipality', `enables composition: the four opinions on a case are joined on ${dossiersChannel}`);

  const conditions = [{ type: 'licence.opinion-request', expect: 'reply', withinSeconds: twoDays }];
  for (const channel of [applicationsChannel, ...opinionsChannels, dossiersChannel]) {
    await municipality.extensions.enable(channel, 'tracking', { conditions });
    await municipality.extensions.enable(channel, 'audit');
  }
  say('municipality', 'enables tracking, with two days for each opinion, and audit');
}

async function validate(administrator: Gateway, { extensions }: Gateway): Promise<void> {
  for (const [name, schema] of Object.entries(schemas)) {
    await administrator.resources.upload(name, { entry: 'schema.json', files: { 'schema.json': schema } });
  }
  const withPlan = { resource: 'demo-application', attachments: [{ contentType: 'image/svg+xml' }] };
  await extensions.enable(applicationsChannel, 'validation', { types: { 'licence.application': withPlan } });
  const types = { 'licence.opinion-request': withPlan, 'licence.opinion': { resource: 'demo-opinion' } };
  for (const channel of opinionsChannels) await extensions.enable(channel, 'validation', { types });
  say('municipality', 'enables validation: each message must fit its schema, and have its floor plan');
}

async function enforceProcess({ municipality, portal }: Agencies): Promise<void> {
  const steps: Record<string, object> = {
    application: { sender: portal.member, type: 'licence.application' },
    decision: { channel: `@${portal.member}`, sender: municipality.member, type: 'licence.decision' },
  };
  for (const adviser of advisers) {
    const channel = opinionsChannel(adviser);
    steps[`ask-${adviser}`] = { channel, sender: municipality.member, type: 'licence.opinion-request' };
    steps[adviser] = {
      channel,
      sender: memberName(adviser),
      type: 'licence.opinion',
      withinSeconds: twoDays,
    };
  }
  const branches = advisers.map((adviser) => `(ask-${adviser}, ${adviser})`).join(' & ');

  // The decision goes to the portal's mailbox, so the portal must agree to take part.
  await portal.extensions.enable(portal.mailbox, 'process', { partOf: applicationsChannel });
  await municipality.extensions.enable(applicationsChannel, 'process', {
    steps,
    pattern: `application, (${branches}), decision`,
  });
  say('municipality', 'enables process: an application, four requests and opinions, and then a decision');
}
