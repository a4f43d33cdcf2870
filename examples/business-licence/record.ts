/* What the extensions know once the case is over. */
import type { Gateway, Joined } from 'quayside/sdk';
import { applicationsChannel } from './agreement.js';
import { say } from '../narration.js';
import { dossiersChannel } from './set-up.js';

export async function showRecord(
  municipality: Gateway,
  caseNumber: string,
  signal: AbortSignal,
): Promise<void> {
  const { status } = await municipality.cases.get(applicationsChannel, caseNumber);
  say('process', `has ${caseNumber} as ${status}`);

  for await (const dossier of municipality.messages(dossiersChannel, { signal })) {
    const { outcome, parts } = dossier.json<Joined>();
    say('composition', `has joined ${parts.length} opinions into a dossier, which is ${outcome}`);
    await dossier.acknowledge();
    break;
  }

  for await (const { channel, type, events } of municipality.tracking.search(caseNumber)) {
    if (channel === dossiersChannel) continue;
    say('tracking', `${type ?? 'a message'} on ${channel}: ${events.map(({ event }) => event).join(', ')}`);
  }

  const verdicts: string[] = [];
  for await (const { status: verdict } of municipality.audit.search(applicationsChannel))
    verdicts.push(verdict);
  say('audit', `has these verdicts on ${applicationsChannel}: ${verdicts.join(', ')}`);
}
