import { Endpoint } from '../../support/endpoint.js';
import type { Tour } from '../documented-client.js';

export async function tourFeeds({ call, params, scene: { reader, sender: owner } }: Tour) {
  Object.assign(params, { channel: 'tour-of-feeds', member: 'reader' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});
  await owner.call('PUT', `/v1/channels/${params.channel}/extensions/history`);
  for (const body of [
    '<entry xmlns="http://www.w3.org/2005/Atom"><id>urn:example:1</id></entry>',
    '<rss><channel><item><guid>2</guid></item></channel></rss>',
  ])
    await call(owner, 'postEntries', undefined, { body });
  await call(reader, 'getFeed');

  const server = await new Endpoint().start();
  await call(owner, 'setPolledFeed', { url: server.url, bearerToken: 'secret' });
  for (const id of ['getPolledFeed', 'listPolledFeeds', 'removePolledFeed']) await call(owner, id);
  await server.stop();
}
