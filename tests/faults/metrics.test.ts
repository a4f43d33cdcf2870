import { expect, test } from '@jest/globals';
import { password, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';

const system = useSystem();

function scrape(member: string) {
  return fetch(`${system.url}/metrics`, {
    headers: { authorization: `Basic ${btoa(`${member}:${password}`)}` },
  });
}

test('a stall shows in the metrics, for an administrator only, until the receiver returns', async () => {
  const [owner, reader] = [await system.member('owner'), await system.member('reader')];
  await owner.channels.create({ name: 'watched', stallAfterSeconds: 1 });
  await owner.subscriptions.set('watched', reader.member);
  await owner.send('watched', 'waits');
  const age = `quayside_backlog_age_seconds{channel="watched",member="${reader.member}"}`;
  await eventually(async () => {
    const text = await (await scrape('admin')).text();
    expect(text).toContain('quayside_stalled_subscriptions{kind="channel"} 1');
    expect(text).toContain(age);
  });
  expect((await scrape(owner.member)).status).toBe(403);

  await reader.receive('watched', () => undefined);
  await eventually(async () => {
    const text = await (await scrape('admin')).text();
    expect(text).toContain('quayside_stalled_subscriptions{kind="channel"} 0');
    expect(text).not.toContain(age);
  });
});
