/* The programs that the enterprise services would run. Each tells the router at start-up what it handles. */
import type { Gateway, Receiver } from 'quayside/sdk';
import { say } from '../narration.js';

export const transactions = 'bts-transactions';
export const control = 'bts-control';

export interface Claim {
  veteran: string;
  amount: number;
}

/** Takes the claims that meet its condition, whenever it is up. `onClaim` hears of each. */
export async function startClaimsOffice(
  service: Gateway,
  when: string,
  onClaim: () => void,
): Promise<Receiver> {
  await service.router.announce(control, { rules: [{ name: 'claims', type: 'claim.filed', when }] });
  say(service.member, `announces claim.filed where ${when}`);
  return service.receive(service.mailbox, (message) => {
    const { veteran, amount } = message.json<Claim>();
    say(service.member, `handles the claim of ${veteran} for ${amount}`);
    onClaim();
  });
}

/** Answers while its consumer waits. */
export async function startEligibility(service: Gateway): Promise<Receiver> {
  await service.router.announce(control, { synchronous: true, rules: [{ type: 'eligibility.asked' }] });
  say(service.member, 'announces eligibility.asked, synchronously');
  return service.serve(service.mailbox, (request) => {
    return { isEligible: request.json<{ monthsOfService: number }>().monthsOfService >= 24 };
  });
}
