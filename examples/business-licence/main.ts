/*
 * A café applies for a business licence.
 *
 *                                                     ┌─▶ public works
 *   portal ── application ──▶ municipality ◀─opinions─┼─▶ fire brigade
 *      ▲      (held for approval)   │                 ├─▶ health
 *      └───────── decision ─────────┘                 └─▶ labour
 *
 * set-up.ts says who may talk to whom, and extensions.ts what the gateway checks and records;
 * agencies/ holds the programs that each agency would run.
 */
import type { Gateway } from 'quayside/sdk';
import { heading, say } from '../narration.js';
import { perform } from '../stage.js';
import { giveOpinions } from './agencies/advisers.js';
import { admitApplications, handleApplications } from './agencies/municipality.js';
import { awaitDecision, submitApplication } from './agencies/portal.js';
import { advisers, type Application } from './agreement.js';
import { enableExtensions } from './extensions.js';
import { floorPlan } from './floor-plan.js';
import { makeMistakes } from './mistakes.js';
import { showRecord } from './record.js';
import { type Agencies, setUp } from './set-up.js';

const application: Application = {
  caseNumber: 'BL-17',
  business: 'Café Sol',
  seats: 40,
  staff: 6,
  hasColdStore: true,
};

async function play(administrator: Gateway, agencies: Agencies): Promise<void> {
  const { portal, municipality } = agencies;
  await handleApplications(municipality);
  for (const adviser of advisers) await giveOpinions(agencies[adviser], adviser);

  heading('Extensions, while the agencies run');
  await enableExtensions(administrator, agencies);
  await makeMistakes(agencies, application);

  heading('The application');
  const id = await submitApplication(portal, application, floorPlan);
  await admitApplications(municipality);
  await awaitDecision(portal, application.caseNumber, AbortSignal.timeout(60_000));

  heading('The record');
  const { status, recipients } = await portal.track(id);
  const standings = recipients.map((recipient) => `${recipient.member}: ${recipient.status}`);
  say('portal', `tracks message ${id}: ${status} (${standings.join(', ')})`);
  await showRecord(municipality, application.caseNumber, AbortSignal.timeout(60_000));
}

await perform(async (stage) => play(stage.administrator, await setUp(stage)));
