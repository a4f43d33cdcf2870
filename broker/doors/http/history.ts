import type { Reader } from '../../../admin-service/registry/view.js';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { jsonBody } from '../../../platform/json-body.js';
import { PageOf } from '../../../sdk/protocol/api/common.js';
import * as api from '../../../sdk/protocol/api/history.js';
import { describeMessage } from '../../../sdk/protocol/envelope.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import { type HistoryAccess, historyAccess } from '../../delivery/entitlement.js';
import { rangeOf, readPage } from '../../history/reading.js';
import { findReplay, startReplay, stopReplay } from '../../history/replay.js';
import type { DoorServices } from '../services.js';

const base = '/v1/channels/{channel}/history';

export async function openHistory(
  services: DoorServices,
  caller: Caller,
  channel: string,
): Promise<{ reader: Reader; access: HistoryAccess }> {
  const reader = services.deliveries.readerOf(caller.id, channel);
  const access = await historyAccess(services, reader);
  if (!access) throw new QuaysideError('not_found', `${channel} keeps no history; its owner can enable that`);
  return { reader, access };
}

export function historyRoutes(services: DoorServices): Route[] {
  const { database, deliveries, view } = services;

  async function requireReplay({ readerId }: Reader): Promise<api.Replay> {
    const replay = await findReplay(database, readerId);
    if (!replay) throw new QuaysideError('not_found', 'This subscription has had no replay');
    return replay;
  }

  return [
    route(
      {
        method: 'get',
        path: base,
        operationId: 'listHistory',
        summary: "Page through a channel's published messages, oldest first (reader)",
        access: 'member',
        query: api.HistoryQuery,
        responses: { 200: PageOf(api.PastMessage) },
      },
      async ({ caller, params, query: { after = 0, limit = 100, base64, ...start } }) => {
        const { access } = await openHistory(services, caller, params.channel);
        const [first, last] = await rangeOf(database, access, start);
        const { messages, through } = await readPage(
          services,
          access,
          [Math.max(first, after + 1), last],
          limit,
        );
        const items = messages.map(({ batch, index, body, publishedAt }) => ({
          ...describeMessage(view.channel(access.channelId).name, batch, index),
          sequence: batch.sequence + index,
          publishedAt: publishedAt.toISOString(),
          ...jsonBody(body, base64),
        }));
        return { status: 200, body: { items, next: through < last ? String(through) : null } };
      },
    ),
    route(
      {
        method: 'post',
        path: `${base}/replay`,
        operationId: 'startReplay',
        summary: "Have a channel's history delivered again, to one's own subscription alone",
        access: 'member',
        body: api.HistoryStart,
        responses: { 202: api.Replay },
      },
      async ({ caller, params, body }) => {
        const { reader, access } = await openHistory(services, caller, params.channel);
        await startReplay(services, reader, await rangeOf(database, access, body));
        return { status: 202, body: await requireReplay(reader) };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/replay`,
        operationId: 'getReplay',
        summary: "Show how far one's latest replay has got",
        access: 'member',
        responses: { 200: api.Replay },
      },
      async ({ caller, params }) => {
        return { status: 200, body: await requireReplay(deliveries.readerOf(caller.id, params.channel)) };
      },
    ),
    route(
      {
        method: 'delete',
        path: `${base}/replay`,
        operationId: 'stopReplay',
        summary: "Stop one's replay; what it has queued still arrives",
        access: 'member',
        responses: { 204: 'nothing' },
      },
      async ({ caller, params }) => {
        await stopReplay(database, deliveries.readerOf(caller.id, params.channel).readerId);
        return { status: 204 };
      },
    ),
  ];
}
