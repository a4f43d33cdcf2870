import { route, type Route } from '../../platform/http/route.js';
import * as api from '../../sdk/protocol/api/audit.js';
import { PageOf } from '../../sdk/protocol/api/common.js';
import { Affected } from '../../sdk/protocol/api/messages.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Host } from '../built-in.js';
import { openTrail } from './access.js';
import { eraseBody, readBody } from './bodies.js';
import { sendExport } from './export.js';
import { liftHold, placeHold } from './retention.js';
import { searchChannel } from './search.js';
import type { Trails } from './trails.js';

const base = '/v1/channels/{channel}/audit';

export function channelRoutes(host: Host, trails: Trails): Route[] {
  return [
    route(
      {
        method: 'get',
        path: base,
        operationId: 'searchAudit',
        summary: "Search a channel's audit trail, oldest first and without bodies (owner or administrator)",
        access: 'member',
        query: api.AuditQuery,
        responses: { 200: PageOf(api.AuditEntry) },
      },
      async ({ caller, params, query }) => {
        const channel = await openTrail(host, caller, params.channel);
        const sender = query.sender && (host.directory.member(query.sender)?.name ?? query.sender);
        return { status: 200, body: await searchChannel(trails, channel, { ...query, sender }) };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/export`,
        operationId: 'exportAudit',
        summary: "Export a channel's audit trail as JSON Lines (owner; an administrator gets no bodies)",
        access: 'member',
        query: api.ExportQuery,
        responses: { 200: 'bytes' },
      },
      async ({ caller, params, query: { from, bodies = true }, response }) => {
        const { id, name, ownerId } = await openTrail(host, caller, params.channel);
        const viewer = ownerId !== undefined && bodies ? { ownerId, wantsBodies: true } : undefined;
        await sendExport(trails, { trailId: id, channel: name, from, viewer }, response);
        return { status: 200 };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/messages/{id}/body`,
        operationId: 'readAuditedBody',
        summary: 'Read a recorded body (the owner, if it also was when the body was recorded)',
        access: 'member',
        query: api.BodyQuery,
        responses: { 200: 'bytes' },
      },
      async ({ caller, params, query: { form = 'received' }, response }) => {
        const { id, ownerId } = await openTrail(host, caller, params.channel);
        if (ownerId === undefined)
          throw new QuaysideError('forbidden', 'Only the owner may read recorded bodies');
        const body = await readBody(trails, { trailId: id, ownerId }, params.id, form);
        response.type('application/octet-stream').send(body);
        return { status: 200 };
      },
    ),
    route(
      {
        method: 'post',
        path: `${base}/messages/{id}/erase`,
        operationId: 'eraseAuditedBody',
        summary: "Erase a message's body from the audit trail, for good (owner or administrator)",
        access: 'member',
        body: api.Justification,
        responses: { 200: Affected },
      },
      async ({ caller, params, body: { reason } }) => {
        const { id } = await openTrail(host, caller, params.channel);
        const count = await eraseBody(trails, id, { id: params.id, by: caller.name, reason });
        return { status: 200, body: { count } };
      },
    ),
    route(
      {
        method: 'put',
        path: `${base}/hold`,
        operationId: 'placeLegalHold',
        summary: 'Place a legal hold, under which no recorded body is erased (owner or administrator)',
        access: 'member',
        body: api.Justification,
        responses: { 200: api.LegalHold },
      },
      async ({ caller, params, body: { reason } }) => {
        const { id } = await openTrail(host, caller, params.channel);
        return { status: 200, body: await placeHold(trails, id, caller, reason) };
      },
    ),
    route(
      {
        method: 'delete',
        path: `${base}/hold`,
        operationId: 'liftLegalHold',
        summary: 'Lift the legal hold (an administrator, or the owner unless an administrator placed it)',
        access: 'member',
        responses: { 204: 'nothing' },
      },
      async ({ caller, params }) => {
        await liftHold(trails, (await openTrail(host, caller, params.channel)).id, caller);
        return { status: 204 };
      },
    ),
  ];
}
