import type { Sql } from '../../platform/database.js';
import type { Caller } from '../../platform/http/route.js';
import type { Alliance } from '../../sdk/protocol/api/alliances.js';

export interface ListedAlliance extends Required<Omit<Alliance, 'foundedAt'>> {
  id: number;
  foundedAt: Date;
}

const namesOf = (condition: string): string => `ARRAY(
  SELECT name FROM allies JOIN members ON members.id = allies.member_id
  WHERE alliance_id = own.id AND ${condition} ORDER BY joined_at, allies.id)`;

const selection = `
  SELECT own.id, own.name, description, (SELECT name FROM members WHERE id = leader_id) AS leader,
    ${namesOf('joined_at IS NOT NULL')} AS allies, ${namesOf('joined_at IS NULL')} AS invited,
    own.created_at AS "foundedAt"
  FROM alliances, LATERAL (SELECT * FROM members WHERE id = alliances.member_id OFFSET 0) AS own`;

export async function loadAlliance(sql: Sql, id: number): Promise<ListedAlliance | undefined> {
  return (await sql.query<ListedAlliance>(`${selection} WHERE alliances.member_id = $1`, [id]))[0];
}

export function listAlliances(
  sql: Sql,
  caller: Caller,
  after: number,
  take: number,
): Promise<ListedAlliance[]> {
  return sql.query(
    `${selection} WHERE alliances.member_id > $1
       AND ($3::integer IS NULL OR alliances.member_id = ANY (ARRAY(SELECT alliance_id FROM allies WHERE member_id = $3)))
     ORDER BY alliances.member_id LIMIT $2`,
    [after, take, caller.isAdministrator ? null : caller.id],
  );
}

/** Any member may know who the allies are, since it may be asked to give them a right. */
export function presentAlliance(alliance: ListedAlliance, caller: Caller): Alliance {
  const { name, description, leader, allies, invited, foundedAt } = alliance;
  const isInside = caller.isAdministrator || [name, ...allies, ...invited].includes(caller.name);
  return {
    name,
    description,
    leader,
    allies,
    invited: isInside ? invited : undefined,
    foundedAt: foundedAt.toISOString(),
  };
}
