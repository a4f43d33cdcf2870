import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { onlyRow, type Sql } from '../../platform/database.js';
import type { Caller } from '../../platform/http/route.js';
import type { ResourceUpload } from '../../sdk/protocol/api/resources.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { nameKey, notFound } from '../registry/names.js';
import { type Change, transact } from '../registry/registry.js';
import { forbidden, requireOneOf } from '../registry/rights.js';
import type { AdminServices } from '../routes/services.js';
import { compile } from './compile.js';
import { type Stored, usesOf, versionsOf } from './store.js';
import { readUpload } from './upload.js';

const versionsPerMember = 1000;
/** As stored: compressed, and with the compiled form. It does not bind an administrator. */
const bytesPerMember = 256 * MiB;

/** Writers take turns, but not on the registry's row, which a large upload would keep for too long. */
const takeTurn = 'LOCK TABLE resources IN SHARE ROW EXCLUSIVE MODE';

/** Compiles the files and stores them as the next version, unless the latest has the same. */
export async function saveResource(
  { registry, workshop, sql }: AdminServices,
  caller: Caller,
  name: string,
  body: ResourceUpload,
): Promise<{ saved: Stored; isNew: boolean }> {
  const upload = readUpload(body);
  const known = await latestOwned(sql, caller, name);
  if (known?.sha256 === upload.sha256) return { saved: known, isNew: false };
  await checkQuota(sql, caller, 0);
  const { kind, compiled } = await compile(workshop, caller, upload);
  const gzipped = await promisify(gzip)(JSON.stringify(body));

  return transact(registry.store, 'READ COMMITTED', async (_manager, sql) => {
    await sql.query(takeTurn);
    const latest = await latestOwned(sql, caller, name);
    if (latest?.sha256 === upload.sha256) return { saved: latest, isNew: false };
    await checkQuota(sql, caller, gzipped.length + compiled.length);
    await sql.query(
      `WITH resource AS (
         INSERT INTO resources (key, name, owner_id, last_version) VALUES ($1, $2, $3, 1)
         ON CONFLICT (key) DO UPDATE SET name = $2, owner_id = $3, last_version = resources.last_version + 1
         RETURNING id, last_version
       )
       INSERT INTO resource_versions (resource_id, version, kind, entry, size, sha256, gzipped_upload, compiled)
       SELECT id, last_version, $4, $5, $6, $7, $8, $9 FROM resource`,
      [
        nameKey(name),
        latest?.name ?? name.normalize(),
        caller.id,
        kind,
        upload.entry,
        upload.size,
        upload.sha256,
        gzipped,
        compiled,
      ],
    );
    return { saved: onlyRow(await versionsOf(sql, name)), isNew: !latest };
  });
}

/** Deletes one version or all. It is a change of the registry, so that nothing is pinned meanwhile. */
export async function deleteResource(
  { sql }: Change,
  caller: Caller,
  name: string,
  version?: string,
): Promise<void> {
  await sql.query(takeTurn);
  const all = await versionsOf(sql, name);
  const chosen = all.filter((stored) => version === undefined || String(stored.version) === version);
  const [resource] = chosen;
  if (!resource) throw notFound('resource', version === undefined ? name : `${name}:${version}`);
  requireOneOf(caller, [resource.ownerId], 'the owner');

  const versions = chosen.map((stored) => stored.version);
  const use = (await usesOf(sql, resource.name)).find((pin) => versions.includes(pin.version));
  if (use) {
    const where = `the extension ${use.extension} of ${use.channel}`;
    throw new QuaysideError('conflict', `${resource.name}:${use.version} is still pinned by ${where}`);
  }
  await sql.query('DELETE FROM resource_versions WHERE resource_id = $1 AND version = ANY($2)', [
    resource.id,
    versions,
  ]);
  if (chosen.length === all.length) {
    await sql.query('UPDATE resources SET owner_id = NULL WHERE id = $1', [resource.id]);
  }
}

async function latestOwned(sql: Sql, caller: Caller, name: string): Promise<Stored | undefined> {
  const [latest] = await versionsOf(sql, name);
  if (latest && latest.ownerId !== caller.id) {
    throw forbidden(`The resource ${latest.name} belongs to ${latest.owner}; choose another name`);
  }
  return latest;
}

async function checkQuota(sql: Sql, caller: Caller, addedBytes: number): Promise<void> {
  const { versions, bytes } = onlyRow(
    await sql.query<{ versions: number; bytes: number }>(
      `SELECT count(*) AS versions, coalesce(sum(length(gzipped_upload) + length(compiled)), 0) AS bytes
       FROM resources JOIN resource_versions ON resource_id = id WHERE owner_id = $1`,
      [caller.id],
    ),
  );
  const exceeded = (limit: string): QuaysideError =>
    new QuaysideError(
      'storage_quota',
      `A member may store ${limit} of resources; delete some versions first`,
    );
  if (versions >= versionsPerMember) throw exceeded(`${versionsPerMember} versions`);
  if (!caller.isAdministrator && bytes + addedBytes > bytesPerMember)
    throw exceeded(`${bytesPerMember / MiB} MiB`);
}
