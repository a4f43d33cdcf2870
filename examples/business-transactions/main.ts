/*
 * A partner asks for transactions without knowing which service carries them out.
 *
 *                                    ┌─▶ payments      small claims
 *   partner ─▶ bts-transactions ─────┼─▶ review        large claims
 *                     ▲              └─▶ eligibility   questions, answered at once
 *                bts-control ◀── each service announces its rules
 */
import { EventEmitter, once } from 'node:events';
import { type Gateway, QuaysideError } from 'quayside/sdk';
import { heading, say } from '../narration.js';
import { perform, type Stage } from '../stage.js';
import { type Claim, control, startClaimsOffice, startEligibility, transactions } from './services.js';

const roles = ['operator', 'partner', 'payments', 'review', 'eligibility'] as const;
type Cast = Record<(typeof roles)[number], Gateway>;

/** The operator says who may announce what. It writes no rule itself. */
async function setUp(stage: Stage): Promise<Cast> {
  const cast = await stage.cast(roles, (role) => `bts-${role}`);
  const { operator, partner, payments, review, eligibility } = cast;
  for (const name of [transactions, control])
    await stage.createChannel(operator, { name, moderation: 'none' });
  await operator.subscriptions.set(transactions, partner.member, { right: 'write' });
  const services = {
    [payments.member]: { types: ['claim.*'], synchronous: false },
    [review.member]: { types: ['claim.*'], synchronous: false },
    [eligibility.member]: { types: ['eligibility.*'] },
  };
  for (const service of Object.keys(services))
    await operator.subscriptions.set(control, service, { right: 'write' });
  await operator.extensions.enable(transactions, 'router', { control, services });
  await operator.extensions.enable(transactions, 'audit');
  say(operator.member, `opens ${transactions}, and admits three services`);
  return cast;
}

async function ask(partner: Gateway, type: string): Promise<void> {
  try {
    const reply = await partner.request(transactions, { monthsOfService: 30 }, { type, timeoutMs: 30_000 });
    say(partner.member, `sends ${type}, and is answered ${reply.text()}`);
  } catch (error) {
    if (!(error instanceof QuaysideError && ['no_provider', 'dead_lettered'].includes(error.code)))
      throw error;
    say(partner.member, `sends ${type}, and gets a dead-letter reply: ${error.message}`);
  }
}

async function play({ operator, partner, payments, review, eligibility }: Cast): Promise<void> {
  const offices = new EventEmitter();
  const onClaim = (): void => void offices.emit('claim');
  const nextClaim = (): Promise<unknown> => once(offices, 'claim', { signal: AbortSignal.timeout(60_000) });
  const file = async (claim: Claim): Promise<void> => {
    say(partner.member, `files a claim of ${claim.veteran} for ${claim.amount}`);
    await partner.send(transactions, claim, { type: 'claim.filed', correlationId: claim.veteran });
  };

  heading('The services start');
  const paying = await startClaimsOffice(payments, 'json.amount < 10000', onClaim);
  await startClaimsOffice(review, 'json.amount >= 10000', onClaim);
  const answering = await startEligibility(eligibility);

  heading('Messages go by their content');
  await Promise.all([nextClaim(), file({ veteran: 'V-17', amount: 800 })]);
  await Promise.all([nextClaim(), file({ veteran: 'V-18', amount: 25_000 })]);
  await ask(partner, 'eligibility.asked');
  await ask(partner, 'burial.asked');

  heading('Two services go down');
  await Promise.all([paying.close(), answering.close()]);
  await file({ veteran: 'V-19', amount: 300 });
  await ask(partner, 'eligibility.asked');

  heading('One comes back, and finds what has waited');
  await Promise.all([nextClaim(), startClaimsOffice(payments, 'json.amount < 10000', onClaim)]);

  heading('The record');
  for await (const { type, status, service, reason } of operator.router.search(transactions))
    say(operator.member, `${type ?? ''}: ${status} (${service ?? reason ?? ''})`);
}

await perform(async (stage) => play(await setUp(stage)));
