import { KiB } from '../sdk/protocol/limits.js';
import { compare, describeRow, type Row } from './comparison.js';
import type { Installation } from './installation.js';
import { newChannel, newMember, password } from './quayside.js';
import { basic, SequenceSource } from './sequence-source.js';
import type { Contender } from './workload.js';

const rows: Row[] = [
  {
    title: 'WS-RM, 1 KiB, 32 requests at a time',
    workload: { bodyBytes: KiB, subscribers: 1, inFlight: 32 },
  },
  { title: 'WS-RM, 1 KiB, one at a time', workload: { bodyBytes: KiB, subscribers: 1, inFlight: 1 } },
];

/** One WS-ReliableMessaging sequence into a channel that the SDK reads. Its requests overtake each other. */
export function reliableSoap(installation: Installation): Contender {
  return {
    name: 'WS-RM',
    async open({ onMessage }) {
      const [owner, reader] = [await newMember(installation), await newMember(installation)];
      const channel = await newChannel(owner, [reader]);
      await reader.receive(channel, (message) => onMessage(0, message.body));
      const url = `${installation.gateway.url}/v1/channels/${channel}/soap`;
      const source = new SequenceSource(url, basic(owner.member, password));
      await source.create();
      let sent = 0;
      return {
        async send(body) {
          const number = ++sent;
          const { ranges, text } = await source.send(
            number,
            `<Bytes xmlns="urn:quayside:soap">${body.toString('base64')}</Bytes>`,
          );
          if (!ranges.some(([lower, upper]) => lower <= number && number <= upper))
            throw new Error(`Message ${number} was not acknowledged: ${text}`);
        },
        async close() {
          await source.end('TerminateSequence', sent);
          await reader.close();
          await owner.channels.destroy(channel);
          await owner.close();
        },
      };
    },
  };
}

export async function measureSequences(installation: Installation, rounds: number): Promise<void> {
  console.log(`Medians of ${rounds} runs.\n\n| work | Quayside |\n| --- | --- |`);
  for (const row of rows)
    console.log(describeRow(row, await compare([reliableSoap(installation)], row, rounds)));
}
