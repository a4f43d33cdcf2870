import Type from 'typebox';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { compileCheck } from '../../platform/schema.js';
import { Name, PageOf, Paging } from '../../sdk/protocol/api/common.js';
import * as api from '../../sdk/protocol/api/resources.js';
import { notFound } from '../registry/names.js';
import { forbidden } from '../registry/rights.js';
import { deleteResource, saveResource } from '../resources/changes.js';
import { listResources, loadUpload, mayUse, type Stored, usesOf, versionsOf } from '../resources/store.js';
import { maxRequestBytes } from '../resources/upload.js';
import type { AdminServices } from './services.js';

const checkName = compileCheck(Type.Object({ name: Name }), 'strings');

export function resourceRoutes(services: AdminServices): Route[] {
  const { registry, sql } = services;

  async function find(caller: Caller, name: string): Promise<{ latest: Stored; versions: Stored[] }> {
    const versions = await versionsOf(sql, name);
    const [latest] = versions;
    if (!latest) throw notFound('resource', name);
    if (!caller.isAdministrator && !mayUse(caller.id, latest)) {
      throw forbidden(`The resource ${latest.name} belongs to ${latest.owner}`);
    }
    return { latest, versions };
  }

  return [
    route(
      {
        method: 'put',
        path: '/v1/resources/{name}',
        operationId: 'saveResource',
        summary: 'Compile and store a schema or (administrator) a stylesheet, or a new version of it (owner)',
        access: 'member',
        body: api.ResourceUpload,
        bodyLimit: maxRequestBytes,
        responses: { 200: api.Resource, 201: api.Resource },
      },
      async ({ caller, params, body }) => {
        const { saved, isNew } = await saveResource(services, caller, checkName(params).name, body);
        return { status: isNew ? 201 : 200, body: present(saved) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/resources',
        operationId: 'listResources',
        summary: "List one's own resources and the administrator's; an administrator sees all",
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.Resource) },
      },
      async ({ caller, query }) => {
        const load = (after: number, take: number): Promise<Stored[]> =>
          listResources(sql, caller.isAdministrator ? null : caller.id, after, take);
        return { status: 200, body: await loadPage(query, load, ({ id }) => id, present) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/resources/{name}',
        operationId: 'getResource',
        summary: 'Show a resource, its versions and where they are pinned',
        access: 'member',
        responses: { 200: api.ResourceDetails },
      },
      async ({ caller, params }) => {
        const { latest, versions } = await find(caller, params.name);
        const usedBy = (await usesOf(sql, latest.name))
          .filter(({ ownerId }) => caller.isAdministrator || [ownerId, latest.ownerId].includes(caller.id))
          .map(({ channel, extension, version }) => ({ channel, extension, version }));
        return { status: 200, body: { ...present(latest), versions: versions.map(presentVersion), usedBy } };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/resources/{name}/versions/{version}',
        operationId: 'downloadResource',
        summary: "Fetch a version's files as they were uploaded",
        access: 'member',
        responses: { 200: api.ResourceUpload },
      },
      async ({ caller, params }) => {
        const { versions } = await find(caller, params.name);
        const wanted = versions.find(({ version }) => String(version) === params.version);
        if (!wanted) throw notFound('resource', `${params.name}:${params.version}`);
        return { status: 200, body: await loadUpload(sql, wanted) };
      },
    ),
    route(
      {
        method: 'delete',
        path: '/v1/resources/{name}',
        operationId: 'deleteResource',
        summary: 'Delete a resource that no channel pins (owner or administrator)',
        access: 'member',
        responses: { 204: 'nothing' },
      },
      async ({ caller, params }) => {
        await registry.change((change) => deleteResource(change, caller, params.name));
        return { status: 204 };
      },
    ),
    route(
      {
        method: 'delete',
        path: '/v1/resources/{name}/versions/{version}',
        operationId: 'deleteResourceVersion',
        summary: 'Delete a version that no channel pins (owner or administrator)',
        access: 'member',
        responses: { 204: 'nothing' },
      },
      async ({ caller, params }) => {
        await registry.change((change) => deleteResource(change, caller, params.name, params.version));
        return { status: 204 };
      },
    ),
  ];
}

function present(stored: Stored): api.Resource {
  return { name: stored.name, owner: stored.owner, ...presentVersion(stored) };
}

function presentVersion({ version, kind, entry, size, sha256, createdAt }: Stored): api.ResourceVersion {
  return { version, kind, entry, size, sha256, createdAt: createdAt.toISOString() };
}
