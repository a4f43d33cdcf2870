import Type from 'typebox';
import { notFound } from '../../../admin-service/registry/names.js';
import { forbidden, requireOneOf } from '../../../admin-service/registry/rights.js';
import type { Reader } from '../../../admin-service/registry/view.js';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { selectedIds } from '../../../platform/http/selection.js';
import { jsonBody } from '../../../platform/json-body.js';
import { loadPage } from '../../../platform/paging.js';
import { Identifier, Input, type Page, PageOf, Paging, Text } from '../../../sdk/protocol/api/common.js';
import * as api from '../../../sdk/protocol/api/messages.js';
import { invalid, QuaysideError } from '../../../sdk/protocol/errors.js';
import { awaited, firstIdOf, oldestUnsettled } from '../../delivery/backlog.js';
import {
  discard,
  findDeadLetter,
  listDeadLetters,
  presentDeadLetter,
  redrive,
  type StoredDeadLetter,
} from '../../delivery/dead-letters.js';
import { addresseeOf } from '../../delivery/non-deliveries.js';
import { presentRules, shownBy, siftStored } from '../../delivery/sifting.js';
import type { DoorServices } from '../services.js';

const subscription = '/v1/channels/{channel}/subscriptions/{member}';
const base = `${subscription}/dead-letters`;

export function deadLetterRoutes(services: DoorServices): Route[] {
  const { database, deliveries, presence, view } = services;

  function readerAt(caller: Caller, params: { channel: string; member: string }): Reader {
    presence.requireFresh();
    const { id } = view.memberNamed(params.member);
    requireOneOf(caller, [id, view.channelNamed(params.channel).ownerId], 'the subscriber, the owner');
    return deliveries.readerOf(id, params.channel);
  }

  /** A dead letter is kept whole. Its subscriber sees what the owner's limits leave of it now. */
  async function shownTo(
    reader: Reader,
    id: string,
  ): Promise<(StoredDeadLetter & { body: Buffer }) | undefined> {
    const letter = await findDeadLetter(database, reader.readerId, id);
    if (!letter) return undefined;
    const message = { batch: letter.stamps, index: 0, body: letter.body };
    const [verdict] = await siftStored(services, reader, 'imposed', [message]);
    const shown = verdict && !('failure' in verdict) ? shownBy(verdict, message) : undefined;
    return shown && { ...letter, stamps: shown.batch, body: shown.body };
  }

  /** Letter by letter, since each body may be large. */
  async function limitPage(reader: Reader, page: Page<api.DeadLetter>): Promise<Page<api.DeadLetter>> {
    if (!presentRules(services, reader.readerId)?.gates.length) return page;
    const items = [];
    for (const { id, channel } of page.items) {
      const letter = await shownTo(reader, id);
      if (letter) items.push(presentDeadLetter(channel, letter));
    }
    return { ...page, items };
  }

  return [
    route(
      {
        method: 'post',
        path: `${subscription}/set-aside`,
        operationId: 'setAside',
        summary: 'Make the blocking message a dead letter, so that those behind it flow',
        access: 'member',
        body: Input({ id: Type.Optional(Identifier), reason: Type.Optional(Text) }),
        responses: { 200: Type.Object({ id: Type.String() }) },
      },
      async ({ caller, params, body: { reason = `${caller.name} set the message aside`, ...body } }) => {
        const { readerId } = readerAt(caller, params);
        const [oldest] = await oldestUnsettled(database, readerId, 1, awaited);
        const id = oldest && firstIdOf(oldest);
        const isMeant = oldest !== undefined && (body.id ?? id) === id;
        if (
          !id ||
          !isMeant ||
          !(await deliveries.counters.call(readerId, 'setAside', { sequence: oldest.range[0], reason }))
        ) {
          throw new QuaysideError('conflict', `${body.id ?? 'A message'} is not blocking this subscription`);
        }
        return { status: 200, body: { id } };
      },
    ),
    route(
      {
        method: 'get',
        path: base,
        operationId: 'listDeadLetters',
        summary: "List a subscription's dead letters, without bodies (subscriber, owner or administrator)",
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.DeadLetter) },
      },
      async ({ caller, params, query }) => {
        const reader = readerAt(caller, params);
        const { readerId, memberId, channelId } = reader;
        const load = (after: number, take: number): Promise<StoredDeadLetter[]> =>
          listDeadLetters(database, readerId, after, take);
        const present = (letter: StoredDeadLetter): api.DeadLetter => {
          return presentDeadLetter(
            view.channel(channelId).name,
            caller.id === memberId ? letter : { ...letter, error: null },
          );
        };
        const page = await loadPage(query, load, ({ position }) => position, present);
        return { status: 200, body: caller.id === memberId ? await limitPage(reader, page) : page };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/{id}`,
        operationId: 'getDeadLetter',
        summary: 'Show a dead letter with its body (subscriber)',
        access: 'member',
        query: Input({ base64: api.Base64 }),
        responses: { 200: api.DeadLetterWithBody },
      },
      async ({ caller, params, query }) => {
        const reader = readerAt(caller, params);
        if (caller.id !== reader.memberId)
          throw forbidden("Only the subscriber may see a dead letter's body");
        const letter = await shownTo(reader, params.id);
        if (!letter) throw notFound('dead letter', params.id);
        return {
          status: 200,
          body: {
            ...presentDeadLetter(view.channel(reader.channelId).name, letter),
            ...jsonBody(letter.body, query.base64),
          },
        };
      },
    ),
    route(
      {
        method: 'post',
        path: `${base}/redrive`,
        operationId: 'redriveDeadLetters',
        summary: 'Deliver dead letters again, to this subscription alone',
        access: 'member',
        body: api.DeadLetterSelection,
        responses: { 200: api.Affected },
      },
      async ({ caller, params, body }) => {
        return {
          status: 200,
          body: { count: await redrive(database, readerAt(caller, params), selectedIds(body)) },
        };
      },
    ),
    route(
      {
        method: 'post',
        path: `${base}/discard`,
        operationId: 'discardDeadLetters',
        summary: 'End dead letters for good, with a reason that their senders are told',
        access: 'member',
        body: api.DeadLetterSelection,
        responses: { 200: api.Affected },
      },
      async ({ caller, params, body: { reason, ...selection } }) => {
        const addressee = addresseeOf(view, readerAt(caller, params));
        if (!reason) throw invalid('reason', 'is required');
        const ids = selectedIds(selection);
        return {
          status: 200,
          body: { count: await database.transaction((sql) => discard(sql, addressee, reason, ids)) },
        };
      },
    ),
  ];
}
