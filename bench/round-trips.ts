import { KiB } from '../sdk/protocol/limits.js';
import { printTable, type Row } from './comparison.js';
import type { Installation } from './installation.js';
import { rpc } from './peers/rpc.js';
import { newChannel, newMember } from './quayside.js';
import type { Contender } from './workload.js';

const rows: Row[] = [
  { title: '1 KiB each way, 200 in flight', workload: { bodyBytes: KiB, subscribers: 1, inFlight: 200 } },
  { title: '1 KiB each way, one at a time', workload: { bodyBytes: KiB, subscribers: 1, inFlight: 1 } },
];

/** `request` and `serve` with their default settings. The provider echoes, and a message counts when its reply is back. */
function requests(installation: Installation): Contender {
  return {
    name: 'Quayside',
    async open({ onMessage }) {
      const [requester, provider] = [await newMember(installation), await newMember(installation)];
      const channel = await newChannel(requester, [provider]);
      await provider.serve(channel, ({ body }) => body);
      return {
        send: async (body) => onMessage(0, (await requester.request(channel, body)).body),
        async close() {
          await provider.close();
          // Not forced, so this fails if any acknowledgement is missing.
          await requester.channels.destroy(channel);
          await requester.close();
        },
      };
    },
  };
}

export async function compareRoundTrips(
  installation: Installation,
  amqpUrl: string,
  selection: { rounds: number; only: string },
): Promise<void> {
  await printTable('round trips', [requests(installation), rpc(amqpUrl)], rows, selection);
}
