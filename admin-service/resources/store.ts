import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Sql } from '../../platform/database.js';
import type { ResourceKind, ResourceUpload, ResourceUse } from '../../sdk/protocol/api/resources.js';
import { invalid } from '../../sdk/protocol/errors.js';
import { nameKey, notFound } from '../registry/names.js';

/** One version of a resource, without its content. */
export interface Stored {
  id: number;
  name: string;
  ownerId: number;
  owner: string;
  /** An administrator's resources are for everyone. */
  isShared: boolean;
  version: number;
  kind: ResourceKind;
  entry: string;
  size: number;
  sha256: string;
  createdAt: Date;
}

const columns = `
  r.id, r.name, r.owner_id AS "ownerId", m.name AS owner, m.role = 'administrator' AS "isShared",
  v.version, v.kind, v.entry, v.size, v.sha256, v.created_at AS "createdAt"`;
const tables =
  'resources r JOIN members m ON m.id = r.owner_id JOIN resource_versions v ON v.resource_id = r.id';

/** The latest first; none if there is no such resource. */
export function versionsOf(sql: Sql, name: string): Promise<Stored[]> {
  return sql.query(`SELECT ${columns} FROM ${tables} WHERE r.key = $1 ORDER BY v.version DESC`, [
    nameKey(name),
  ]);
}

/** The latest version of each resource that a member may use, or with null, of all. */
export function listResources(
  sql: Sql,
  memberId: number | null,
  after: number,
  take: number,
): Promise<Stored[]> {
  return sql.query(
    `SELECT DISTINCT ON (r.id) ${columns} FROM ${tables}
     WHERE r.id > $2 AND ($1::integer IS NULL OR r.owner_id = $1 OR m.role = 'administrator')
     ORDER BY r.id, v.version DESC LIMIT $3`,
    [memberId, after, take],
  );
}

export function mayUse(memberId: number, { ownerId, isShared }: Stored): boolean {
  return isShared || ownerId === memberId;
}

/** Throws `invalid_request`, naming the field, unless the member may use the resource `NAME` or `NAME:VERSION`. */
export async function pinResource(
  sql: Sql,
  memberId: number,
  field: string,
  resource: string,
): Promise<{ pinned: string; kind: ResourceKind }> {
  const { name, version } = readReference(resource);
  const versions = await versionsOf(sql, name);
  const found = version === undefined ? versions[0] : versions.find((stored) => stored.version === version);
  if (!found) throw invalid(field, `names the resource ${JSON.stringify(resource)}, which does not exist`);
  if (!mayUse(memberId, found)) {
    throw invalid(field, `names ${found.name}, which is neither the owner's resource nor an administrator's`);
  }
  return { pinned: `${found.name}:${found.version}`, kind: found.kind };
}

export function loadCompiled(sql: Sql, pinned: string): Promise<Buffer> {
  return loadContent(sql, 'compiled', pinned);
}

export async function loadUpload(sql: Sql, { name, version }: Stored): Promise<ResourceUpload> {
  const json = await promisify(gunzip)(await loadContent(sql, 'gzipped_upload', `${name}:${version}`));
  return JSON.parse(json.toString()) as ResourceUpload;
}

export function usesOf(sql: Sql, name: string): Promise<(ResourceUse & { ownerId: number })[]> {
  return sql.query(
    `SELECT c.name AS channel, c.owner_id AS "ownerId", e.name AS extension, split_part(pin, ':', 2)::integer AS version
     FROM enabled_extensions e JOIN channels c ON c.id = e.channel_id, jsonb_array_elements_text(e.pins) AS pin
     WHERE e.ended_at IS NULL AND split_part(pin, ':', 1) = $1
     ORDER BY channel, extension, version`,
    [name],
  );
}

async function loadContent(sql: Sql, column: 'compiled' | 'gzipped_upload', pinned: string): Promise<Buffer> {
  const { name, version } = readReference(pinned);
  const [row] = await sql.query<{ content: Buffer }>(
    `SELECT v.${column} AS content FROM ${tables} WHERE r.key = $1 AND v.version = $2`,
    [nameKey(name), version],
  );
  if (!row) throw notFound('resource', pinned);
  return row.content;
}

export function readReference(reference: string): { name: string; version: number | undefined } {
  const [, name = reference, version] = /^(.*):(\d{1,9})$/.exec(reference) ?? [];
  return { name, version: version === undefined ? undefined : Number(version) };
}
