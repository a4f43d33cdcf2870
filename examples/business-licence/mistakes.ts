/* Two messages that the extensions stop. */
import { QuaysideError } from 'quayside/sdk';
import { submitApplication } from './agencies/portal.js';
import { type Agency, type Application, type Opinion, opinionsChannel } from './agreement.js';
import { floorPlan } from './floor-plan.js';
import { say } from '../narration.js';
import type { Agencies } from './set-up.js';

export async function makeMistakes({ portal, health }: Agencies, application: Application): Promise<void> {
  await expectRejection('portal', 'submits an application with no seats', () =>
    submitApplication(portal, { ...application, seats: 0 }, floorPlan),
  );
  const { caseNumber } = application;
  const opinion: Opinion = { caseNumber, favourable: true, finding: 'it will be fine' };
  await expectRejection('health', 'gives an opinion that nobody has asked for', () =>
    health.send(opinionsChannel('health'), opinion, { type: 'licence.opinion', correlationId: caseNumber }),
  );
}

async function expectRejection(agency: Agency, deed: string, send: () => Promise<unknown>): Promise<void> {
  say(agency, deed);
  const refusal = await send().catch((error: unknown) => error);
  if (!(refusal instanceof QuaysideError)) throw new Error('The gateway has not rejected that.');
  if (refusal.code !== 'rejected') throw refusal;
  say(refusal.details.rejectedBy ?? 'gateway', `rejects it: ${refusal.message}`);
}
