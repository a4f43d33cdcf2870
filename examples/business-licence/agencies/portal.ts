import type { Gateway } from 'quayside/sdk';
import { type Application, applicationsChannel, type Decision } from '../agreement.js';
import { say } from '../../narration.js';

/** Returns the message's id. Once it has, the application is safe, even if the municipality is offline. */
export async function submitApplication(
  portal: Gateway,
  application: Application,
  floorPlan: string,
): Promise<string> {
  const { caseNumber, business } = application;
  const { id, status } = await portal.send(applicationsChannel, application, {
    type: 'licence.application',
    correlationId: caseNumber,
    // An applicant who presses the button twice still applies once.
    idempotencyKey: caseNumber,
    attachments: [{ name: 'floor-plan.svg', contentType: 'image/svg+xml', data: floorPlan }],
  });
  say('portal', `submits ${caseNumber} for ${business}, with floor-plan.svg attached`);
  // A busy gateway answers `queued`, and gives its verdict a little later.
  if (status === 'queued') await portal.track(id, { waitSeconds: 5 });
  return id;
}

export async function awaitDecision(portal: Gateway, caseNumber: string, signal: AbortSignal): Promise<void> {
  // The mailbox also holds the gateway's notices, such as the one that granted the right to write.
  for await (const message of portal.messages(portal.mailbox, { signal })) {
    if (message.type !== 'licence.decision' || message.correlationId !== caseNumber) continue;
    const { granted } = message.json<Decision>();
    say('portal', `tells the applicant: the licence is ${granted ? 'granted' : 'refused'}`);
    await message.acknowledge();
    return;
  }
  throw new Error(`No decision on ${caseNumber} has come.`);
}
