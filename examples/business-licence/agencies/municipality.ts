import type { Gateway, Message } from 'quayside/sdk';
import {
  type Adviser,
  advisers,
  type Application,
  applicationsChannel,
  type Decision,
  type Opinion,
  opinionsChannel,
} from '../agreement.js';
import { say } from '../../narration.js';

interface Case {
  /** The member that submitted the application, and that is told the decision. */
  submitter: string;
  opinions: Map<Adviser, Opinion>;
}

/** Kept in memory for brevity; a real municipality would commit a case before its handler returns. */
const cases = new Map<string, Case>();

/** The owner's approval: an application goes no further until the municipality has looked at it. */
export async function admitApplications(municipality: Gateway): Promise<void> {
  for await (const { id, sender, correlationId, attachments } of municipality.held.list(
    applicationsChannel,
  )) {
    say('municipality', `finds ${correlationId ?? id} from ${sender} held for approval`);
    if (attachments.length === 0) {
      say('municipality', 'rejects it, as it has no floor plan');
      await municipality.held.reject(applicationsChannel, id, 'Attach a floor plan');
    } else {
      say('municipality', 'approves it, as it has a floor plan');
      await municipality.held.approve(applicationsChannel, id);
    }
  }
}

/** A handler that returns acknowledges its message; one that throws gets it again, before any later one. */
export async function handleApplications(municipality: Gateway): Promise<void> {
  const options = { onError: (error: unknown) => say('municipality', `fails: ${String(error)}`) };
  await municipality.receive(applicationsChannel, (message) => askAdvisers(municipality, message), options);
  for (const adviser of advisers) {
    const handler = (message: Message): Promise<void> => weighOpinion(municipality, adviser, message);
    await municipality.receive(opinionsChannel(adviser), handler, options);
  }
}

async function askAdvisers(municipality: Gateway, message: Message): Promise<void> {
  const application = message.json<Application>();
  const { caseNumber } = application;
  const floorPlan = await message.readAttachment(0);
  if (!cases.has(caseNumber)) cases.set(caseNumber, { submitter: message.sender, opinions: new Map() });

  say('municipality', `receives ${caseNumber}, and sends it with the plan to ${advisers.length} agencies`);
  for (const adviser of advisers) {
    await municipality.send(opinionsChannel(adviser), application, {
      type: 'licence.opinion-request',
      correlationId: caseNumber,
      // If this handler runs again, no adviser is asked twice.
      idempotencyKey: caseNumber,
      attachments: [{ name: 'floor-plan.svg', contentType: 'image/svg+xml', data: floorPlan }],
    });
  }
}

async function weighOpinion(municipality: Gateway, adviser: Adviser, message: Message): Promise<void> {
  const opinion = message.json<Opinion>();
  const { caseNumber } = opinion;
  const openCase = cases.get(caseNumber);
  if (!openCase) return message.reject(`There is no case ${caseNumber}`);

  openCase.opinions.set(adviser, opinion);
  say('municipality', `has opinion ${openCase.opinions.size} of ${advisers.length}, from ${adviser}`);
  if (openCase.opinions.size < advisers.length) return;

  const opinions = [...openCase.opinions.values()];
  const decision: Decision = {
    caseNumber,
    granted: opinions.every(({ favourable }) => favourable),
    findings: opinions.map(({ finding }) => finding),
  };
  say('municipality', `${decision.granted ? 'grants' : 'refuses'} the licence, and writes to the portal`);
  await municipality.send({ member: openCase.submitter }, decision, {
    type: 'licence.decision',
    correlationId: caseNumber,
    idempotencyKey: caseNumber,
  });
}
