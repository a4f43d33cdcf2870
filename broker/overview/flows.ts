import type { Caller } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import type { Page } from '../../sdk/protocol/api/common.js';
import { type Flow, type FlowQuery, overviewLimits, type Parties } from '../../sdk/protocol/api/overview.js';
import type { Core } from '../core.js';
import { overseesSql, scopeOf } from './scope.js';

interface Row {
  id: number;
  isOverseen: boolean;
  senders: Parties;
  readers: Parties;
}

const takesPart = (member: string): string => `(${member}::integer IS NULL OR owner_id = ${member}
  OR id IN (SELECT channel_id FROM subscriptions WHERE member_id = ${member} AND ended_at IS NULL))`;

/** A subscriber learns only of itself and the owner. The member asked about comes first, so that it is never cut off. */
const parties = (hasRight: string, owner = 'false'): string => `(
  SELECT json_build_object('total', count(*), 'members',
    coalesce((array_agg(name ORDER BY members.id = $2 DESC, members.id))[:${overviewLimits.parties}], '{}'))
  FROM members WHERE members.id IN (
    SELECT member_id FROM subscriptions WHERE channel_id = channels.id AND ended_at IS NULL AND ${hasRight}
      AND (${overseesSql} OR member_id = $1)
    UNION SELECT owner_id WHERE ${owner}))`;

/** Who may send to whom, channel by channel. */
export function listFlows(core: Core, caller: Caller, query: FlowQuery): Promise<Page<Flow>> {
  const { database, view } = core;
  const memberId = query.member === undefined ? null : view.memberNamed(query.member).id;
  const channelId = query.channel === undefined ? null : view.channelNamed(query.channel).id;
  const load = async (after: number, take: number): Promise<Row[]> => {
    const rows = await database.query<Row>(
      `SELECT id, ${overseesSql} AS "isOverseen",
         ${parties(`"right" <> 'read'`, 'NOT collecting')} AS senders, ${parties(`"right" <> 'write'`)} AS readers
       FROM channels WHERE kind = 'ordinary' AND ended_at IS NULL AND id > $4 AND id = coalesce($3, id)
         AND ${takesPart('$1')} AND ${takesPart('$2')} AND (${overseesSql} OR coalesce($2, $1) IN ($1, owner_id))
       ORDER BY id LIMIT $5`,
      [scopeOf(caller), memberId, channelId, after, take],
    );
    await view.catchUp();
    return rows;
  };
  return loadPage(
    { limit: 25, ...query },
    load,
    ({ id }) => id,
    (row) => present(core, row),
  );
}

function present({ chains, view }: Core, { id, isOverseen, senders, readers }: Row): Flow {
  const { name, ownerId } = view.channel(id);
  const links = isOverseen ? view.extensionsOn(id).map((enabled) => chains.link(enabled.id)) : [];
  const copies = links.flatMap(({ extension, flows, sources }) => [
    ...sources.map((source) => ({ from: source.name, to: name, extension: extension.name })),
    ...flows.map((target) => ({ from: name, to: target.name, extension: extension.name })),
  ]);
  return { channel: name, owner: view.member(ownerId).name, senders, readers, copies };
}
