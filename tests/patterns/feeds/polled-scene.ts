import { expect } from '@jest/globals';
import type { PolledFeedSettings } from '../../../sdk/index.js';
import { answer, useEndpoints } from '../../support/endpoint.js';
import type { System } from '../../support/system.js';
import { eventually } from '../../support/waiting.js';
import { topic } from './samples.js';

export const startServer = useEndpoints();

/** A topic, and a server with its publisher's feed. */
export async function scene(system: System, document: string, settings: PolledFeedSettings = {}) {
  const made = await topic(system);
  const { name, published, publisher } = made;
  const site = { document };
  const server = await startServer((call) => answer(call, 200, {}, site.document));
  /** Has the feed polled now, and returns its status after that. */
  async function poll(next = site.document, changes: PolledFeedSettings = {}) {
    site.document = next;
    const { polledAt } = await publisher.feeds.poll(name, changes);
    return eventually(async () => {
      const status = await publisher.feeds.get(name);
      expect(status.polledAt).not.toBe(polledAt);
      return status;
    });
  }
  const start = () => poll(undefined, { url: server.url, intervalSeconds: 3600, ...settings });
  const ids = async () =>
    (await published()).map(({ headers }) => headers['entry-id']?.replace('urn:example:', ''));
  return { ...made, site, server, poll, start, ids };
}
