import Type from 'typebox';
import { onlyRow } from '../../platform/database.js';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { Identifier, Input, PageOf, paging } from '../../sdk/protocol/api/common.js';
import { Condition, ConditionStatus, NewCondition, trackingLimits } from '../../sdk/protocol/api/tracking.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Host } from '../built-in.js';
import { conditionColumns, openConditions, presentCondition, type StoredCondition } from './conditions.js';
import type { Traced } from './journal-port.js';
import { runsAbout } from './runs.js';
import { conditionOn } from './terms.js';
import { requireMessage } from './timeline-routes.js';

const ConditionQuery = Input({
  ...paging,
  status: Type.Optional(ConditionStatus),
  messageId: Type.Optional(Identifier),
});

export function conditionRoutes(host: Host): Route[] {
  const { database, directory } = host;

  async function select(where: string, values: unknown[]): Promise<StoredCondition[]> {
    const text = `SELECT ${conditionColumns} FROM tracking_conditions WHERE ${where}`;
    const conditions = await database.query<StoredCondition>(text, values);
    await directory.catchUp();
    return conditions;
  }

  async function show(caller: Caller, id: string): Promise<Condition> {
    const [condition] = /^\d{1,15}$/.test(id) ? await select('id = $1', [id]) : [];
    if (!condition || (condition.watcherId !== caller.id && !caller.isAdministrator))
      throw new QuaysideError('not_found', `There is no condition ${JSON.stringify(id)}`);
    return presentCondition(host, condition);
  }

  async function requireRoom({
    tracking: { id, channel, status },
    channelId,
    senderId,
    span,
  }: Traced): Promise<void> {
    const refusal = (detail: string): QuaysideError => new QuaysideError('conflict', detail);
    if (!['published', 'held', 'scheduled'].includes(status)) throw refusal(`The message was ${status}`);
    if (!host.enabledOn(channelId, 'tracking'))
      throw refusal(`The extension tracking is not enabled on ${channel}`);
    if (status === 'published' && (await runsAbout(database, span)).length === 0)
      throw refusal(`The message was published before tracking was enabled on ${channel}`);
    const attached = await select('message_id = $1 AND watcher_id = $2', [id, senderId]);
    if (attached.length >= trackingLimits.conditionsPerMessage)
      throw refusal(`A message may have ${trackingLimits.conditionsPerMessage} conditions`);
  }

  return [
    route(
      {
        method: 'post',
        path: '/v1/messages/{id}/conditions',
        operationId: 'attachCondition',
        summary:
          'Expect acknowledgements or replies by a deadline, and get one notice: met or overdue (sender)',
        access: 'member',
        body: NewCondition,
        responses: { 201: Condition },
      },
      async ({ caller, params, body }) => {
        const message = await requireMessage(host, params.id);
        if (message.senderId !== caller.id)
          throw new QuaysideError('forbidden', 'Only its sender can attach a condition to a message');
        await requireRoom(message);
        const { id } = onlyRow(await openConditions(database, [conditionOn(host, message, body)]));
        return { status: 201, body: await show(caller, String(id)) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/tracking/conditions',
        operationId: 'listConditions',
        summary: 'List the conditions whose notice goes to the caller',
        access: 'member',
        query: ConditionQuery,
        responses: { 200: PageOf(Condition) },
      },
      async ({ caller, query }) => {
        const load = (after: number, take: number): Promise<StoredCondition[]> =>
          select(
            `watcher_id = $1 AND id > $2 AND ($4::text IS NULL OR status = $4)
             AND ($5::text IS NULL OR message_id = $5) ORDER BY id LIMIT $3`,
            [caller.id, after, take, query.status, query.messageId],
          );
        const present = (condition: StoredCondition): Condition => presentCondition(host, condition);
        return { status: 200, body: await loadPage(query, load, ({ id }) => id, present) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/tracking/conditions/{id}',
        operationId: 'getCondition',
        summary: 'Show a condition (the member that its notice goes to, or an administrator)',
        access: 'member',
        responses: { 200: Condition },
      },
      async ({ caller, params }) => ({ status: 200, body: await show(caller, params.id) }),
    ),
  ];
}
