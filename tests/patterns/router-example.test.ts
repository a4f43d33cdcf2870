import { expect, test } from '@jest/globals';
import { runExample, settingsFor } from '../support/example.js';
import { useSystem } from '../support/system.js';

const system = useSystem();

test('the business-transactions example routes, waits, answers and dead-letters, also when run again', async () => {
  const steps = [
    'bts-payments +handles the claim of V-17',
    'bts-review +handles the claim of V-18',
    'sends eligibility.asked, and is answered {"isEligible":true}',
    'sends burial.asked, and gets a dead-letter reply: No service has announced',
    'files a claim of V-19',
    'sends eligibility.asked, and gets a dead-letter reply',
    'One comes back',
    'bts-payments +handles the claim of V-19',
    'claim.filed: routed \\(bts-review\\)',
    'burial.asked: dead-lettered',
  ];
  for (let run = 0; run < 2; run++) {
    const { exitCode, output } = await runExample('business-transactions', settingsFor(system));
    expect(output).toMatch(new RegExp(steps.join('.*'), 's'));
    expect(output.match(/handles the claim/g)).toHaveLength(3);
    expect(exitCode).toBe(0);
  }
}, 60_000);
