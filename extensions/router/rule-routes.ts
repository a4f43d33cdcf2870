import { route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { PageOf, Paging } from '../../sdk/protocol/api/common.js';
import * as api from '../../sdk/protocol/api/router.js';
import type { Enabled, Host } from '../built-in.js';
import { registeredName } from '../vertical/settings.js';
import { base, loadAnnouncements, outlookOf } from './access.js';
import { explain } from './explaining.js';
import { type Announced, lapseOf } from './rule-base.js';
import type { Settings } from './settings.js';

export function ruleRoutes(host: Host): Route[] {
  function present(
    { settings }: Enabled<Settings>,
    announced: Announced,
    withWebhook: Set<number>,
  ): api.RoutedService {
    const { service, memberId, announcedAt, reach } = announced;
    const rules = announced.rules.map((rule) => {
      const lapse = lapseOf({ settings, directory: host.directory }, announced, rule) ?? null;
      return {
        name: rule.name,
        type: rule.type,
        when: rule.when?.source,
        synchronous: rule.synchronous,
        lapse,
      };
    });
    return { service, announcedAt, reach, hasWebhook: withWebhook.has(memberId), rules };
  }

  return [
    route(
      {
        method: 'get',
        path: `${base}/services`,
        operationId: 'listRoutedServices',
        summary: 'List what services have announced (owner or administrator; a service sees its own)',
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.RoutedService) },
      },
      async ({ caller, params, query }) => {
        const outlook = outlookOf(host, caller, params.channel);
        const { items, next } = await loadPage(
          query,
          (after, take) => loadAnnouncements(host, outlook, after, take),
          ({ position }) => position,
          ({ value }) => value as Announced,
        );
        const withWebhook = await host.withWebhook(items.map(({ memberId }) => memberId));
        return {
          status: 200,
          body: { items: items.map((item) => present(outlook.router, item, withWebhook)), next },
        };
      },
    ),
    route(
      {
        method: 'post',
        path: `${base}/explain`,
        operationId: 'explainRouting',
        summary: 'Show which rules a sample matches, and why the others do not; nothing is stored or sent',
        access: 'member',
        body: api.RoutingSample,
        responses: { 200: api.RoutingExplanation },
      },
      async ({ caller, params, body }) => {
        const outlook = outlookOf(host, caller, params.channel);
        // A service gets nothing that it has sent itself, so it is not the sample's sender unless it says so.
        const { sender = host.directory.memberName(host.directory.ownerIdOf(outlook.router.channelId)) } =
          body;
        const name = registeredName(host.directory, 'member', 'sender', sender);
        return { status: 200, body: await explain(host, outlook, body, name) };
      },
    ),
  ];
}
