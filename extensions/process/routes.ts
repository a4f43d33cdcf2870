import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { PageOf, Paging } from '../../sdk/protocol/api/common.js';
import { Case } from '../../sdk/protocol/api/process.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Enabled, Host } from '../built-in.js';
import { overseenChannel } from '../vertical/access.js';
import { describeCase, keysOf, openPrefix, type Progress } from './case.js';
import { definitionOf, type Settings } from './settings.js';

const base = '/v1/channels/{channel}/cases';

export function caseRoutes(host: Host): Route[] {
  function processOn(name: string, caller: Caller): Enabled | undefined {
    return host.enabledOn(overseenChannel(host, caller, name).id, 'process');
  }

  function present({ channelId, settings }: Enabled, stored: unknown): Case {
    const home = host.directory.channelName(channelId);
    return describeCase(stored as Progress, definitionOf(settings as Settings), home);
  }

  return [
    route(
      {
        method: 'get',
        path: base,
        operationId: 'listCases',
        summary: "List the open cases of a channel's process, oldest first (owner or administrator)",
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(Case) },
      },
      async ({ caller, params, query }) => {
        const enabled = processOn(params.channel, caller);
        if (!enabled) return { status: 200, body: { items: [] as Case[], next: null } };
        const body = await loadPage(
          query,
          (after, take) => host.listState(enabled, openPrefix, after, take),
          ({ position }) => position,
          ({ value }) => present(enabled, value),
        );
        return { status: 200, body };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/{correlationId}`,
        operationId: 'getCase',
        summary: 'Show a case that is open, or has ended and is still remembered (owner or administrator)',
        access: 'member',
        responses: { 200: Case },
      },
      async ({ caller, params }) => {
        const enabled = processOn(params.channel, caller);
        const { open, ended } = keysOf(params.correlationId);
        for (const key of [open, ended]) {
          const [row] = enabled ? await host.listState(enabled, key, 0, 1) : [];
          if (enabled && row) return { status: 200, body: present(enabled, row.value) };
        }
        throw new QuaysideError('not_found', `There is no case ${JSON.stringify(params.correlationId)}`);
      },
    ),
  ];
}
