import type { Announcement } from '../sdk/index.js';
import { KiB } from '../sdk/protocol/limits.js';
import { compare, describeRow, type Row } from './comparison.js';
import type { Installation } from './installation.js';
import { newChannel, newMember } from './quayside.js';
import type { Contender } from './workload.js';

const workload = { bodyBytes: KiB, subscribers: 1, inFlight: 2000 };
const rows: (Row & { when?: string })[] = [
  { title: 'rules on type', workload },
  { title: 'rules on type, each with a condition', workload, when: 'message.size > 0' },
];

/** One service with a rule for each of so many types, and messages of all those types in rotation. */
function router(installation: Installation, count: number, when: string | undefined): Contender {
  const types = Array.from({ length: count }, (_, index) => `transaction.kind-${index}`);
  const announcement: Announcement = { rules: types.map((type) => ({ type, when })) };
  return {
    name: `${count} rules`,
    async open({ onMessage }) {
      const owner = await newMember(installation);
      const service = await newMember(installation);
      const channel = await newChannel(owner, []);
      const control = await newChannel(owner, []);
      await owner.subscriptions.set(control, service.member, { right: 'write', moderation: 'none' });
      await owner.extensions.enable(channel, 'router', {
        control,
        services: { [service.member]: { maxRules: count } },
      });
      await service.router.announce(control, announcement);
      await service.receive(service.mailbox, (message) => onMessage(0, message.body));
      let sent = 0;
      return {
        send: (body) => owner.send(channel, body, { type: types[sent++ % count] }),
        async close() {
          await service.close();
          for (const name of [channel, control]) await owner.channels.destroy(name);
          await owner.close();
        },
      };
    },
  };
}

/** Measures routing by 1,000 rules beside routing by 10, from the send until the service has the message. */
export async function compareRouting(installation: Installation, rounds: number): Promise<void> {
  console.log(`Medians of ${rounds} runs. In brackets: the first figure divided by this one.\n`);
  console.log('| work | 1,000 rules | 10 rules |\n| --- | --- | --- |');
  for (const row of rows) {
    const contenders = [1000, 10].map((count) => router(installation, count, row.when));
    console.log(describeRow(row, await compare(contenders, row, rounds)));
  }
}
