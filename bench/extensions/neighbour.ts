import type { Installation } from '../installation.js';
import { newChannel, newMember } from '../quayside.js';
import type { Contender } from '../workload.js';
import { slow } from './stylesheets.js';

const senders = 4;

/** The same contender, while another channel runs a slow stylesheet without pause. */
export async function besideSlowStylesheet(
  installation: Installation,
  contender: Contender,
): Promise<Contender> {
  await installation.admin.resources.upload('slow', { entry: 'slow.xsl', files: { 'slow.xsl': slow } });
  return {
    name: 'beside a slow stylesheet',
    async open(audience) {
      const owner = await newMember(installation);
      const channel = await newChannel(owner, []);
      await owner.channels.update(channel, { allowUnread: true });
      await owner.extensions.enable(channel, 'transformation', { resource: 'slow' });
      const send = async (): Promise<void> => {
        const { status } = await owner.send(channel, '<a/>', { contentType: 'application/xml' });
        if (status === 'held') throw new Error('The slow stylesheet has failed');
      };
      await send();
      const stopping = new AbortController();
      const loads = Array.from({ length: senders }, async () => {
        while (!stopping.signal.aborted) await send();
      });
      const route = await contender.open(audience);
      return {
        send: (body) => route.send(body, 0),
        async close() {
          stopping.abort();
          await Promise.all([route.close(), ...loads]);
          await owner.close();
        },
      };
    },
  };
}
