import { route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import * as api from '../../sdk/protocol/api/audit.js';
import { Input, PageOf, Paging } from '../../sdk/protocol/api/common.js';
import type { Host } from '../built-in.js';
import { listTrails, presentTrail, type TrailRow } from './access.js';
import { actionsTrail } from './events.js';
import { sendExport } from './export.js';
import { searchActions } from './search.js';
import type { Trails } from './trails.js';

export function generalRoutes(host: Host, trails: Trails): Route[] {
  const { directory } = host;
  return [
    route(
      {
        method: 'get',
        path: '/v1/audit/keys',
        operationId: 'getAuditKeys',
        summary: 'Show the public keys that sign audit trails',
        access: 'member',
        responses: { 200: api.AuditKeys },
      },
      async () => ({ status: 200, body: await trails.keys() }),
    ),
    route(
      {
        method: 'get',
        path: '/v1/audit/trails',
        operationId: 'listAuditTrails',
        summary: "List the audit trails of one's channels, destroyed ones too; an administrator sees all",
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.AuditTrail) },
      },
      async ({ caller, query }) => {
        const load = (after: number, take: number): Promise<TrailRow[]> =>
          listTrails(host, caller, after, take);
        return { status: 200, body: await loadPage(query, load, ({ id }) => id, presentTrail) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/audit/actions',
        operationId: 'searchActions',
        summary: 'Search the administrative actions, oldest first unless newestFirst',
        access: 'administrator',
        query: api.ActionQuery,
        responses: { 200: PageOf(api.AuditedAction) },
      },
      async ({ query }) => {
        const member = query.member && (directory.member(query.member)?.name ?? query.member);
        const channel = query.channel && (directory.channel(query.channel)?.name ?? query.channel);
        return { status: 200, body: await searchActions(trails, { ...query, member, channel }) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/audit/actions/export',
        operationId: 'exportActions',
        summary: 'Export the administrative actions as JSON Lines',
        access: 'administrator',
        query: Input({ from: api.ExportQuery.properties.from }),
        responses: { 200: 'bytes' },
      },
      async ({ query: { from }, response }) => {
        await sendExport(trails, { trailId: actionsTrail, channel: null, from }, response);
        return { status: 200 };
      },
    ),
  ];
}
