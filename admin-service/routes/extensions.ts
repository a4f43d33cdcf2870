import { type Caller, route, type Route } from '../../platform/http/route.js';
import { type Page, PageOf } from '../../sdk/protocol/api/common.js';
import * as api from '../../sdk/protocol/api/extensions.js';
import { Enabling } from '../extensions/enabling.js';
import { hostChannel, hosts } from '../extensions/hosts.js';
import type { Reaching } from '../extensions/reach.js';
import type { Channel } from '../registry/entities.js';
import type { Change } from '../registry/registry.js';
import { requireOneOf, requireOwner } from '../registry/rights.js';
import type { AdminServices } from './services.js';

export function extensionRoutes({ chains, registry, view }: AdminServices): Route[] {
  function changing<Result>(
    caller: Caller,
    params: object,
    work: (enabling: Enabling, change: Change) => Promise<Result>,
  ): Promise<Result> {
    return registry.change(async (change) => {
      // Changes take turns, so the view then stays true until this one commits.
      await view.catchUp();
      const channel = hostChannel(view, params);
      requireOwner(caller, channel);
      return work(new Enabling(view, chains, channel), change);
    });
  }

  function visible(caller: Caller, params: object): Channel {
    const channel = hostChannel(view, params);
    requireOneOf(caller, [channel.ownerId], 'the owner');
    return channel;
  }

  function list(channel: Channel): Page<api.EnabledExtension> {
    return {
      items: view.extensionsOn(channel.id).map(({ id }) => present(chains.enablement(id))),
      next: null,
    };
  }

  const routesOf = ({ base, noun }: (typeof hosts)[number]): Route[] => [
    route(
      {
        method: 'get',
        path: `${base}/extensions`,
        operationId: `list${noun}Extensions`,
        summary: 'List the enabled extensions, in their order (owner or administrator)',
        access: 'member',
        responses: { 200: PageOf(api.EnabledExtension) },
      },
      ({ caller, params }) => ({ status: 200, body: list(visible(caller, params)) }),
    ),
    route(
      {
        method: 'put',
        path: `${base}/extensions`,
        operationId: `order${noun}Extensions`,
        summary: 'Put the enabled extensions in another order (owner)',
        access: 'member',
        body: api.ExtensionOrder,
        responses: { 200: PageOf(api.EnabledExtension) },
      },
      async ({ caller, params, body }) => {
        await changing(caller, params, (enabling, change) => enabling.order(change, body.names));
        await view.catchUp();
        return { status: 200, body: list(hostChannel(view, params)) };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/extensions/{extension}`,
        operationId: `get${noun}Extension`,
        summary: "Show an enabled extension's settings (owner or administrator)",
        access: 'member',
        responses: { 200: api.EnabledExtension },
      },
      ({ caller, params }) => {
        const { id } = new Enabling(view, chains, visible(caller, params)).require(params.extension);
        return { status: 200, body: present(chains.enablement(id)) };
      },
    ),
    route(
      {
        method: 'put',
        path: `${base}/extensions/{extension}`,
        operationId: `enable${noun}Extension`,
        summary: 'Enable an extension, or change the settings given; null removes one (owner)',
        access: 'member',
        body: api.SettingsChange,
        responses: { 200: api.EnabledExtension, 201: api.EnabledExtension },
      },
      async ({ caller, params, body }) => {
        const { enablement, created } = await changing(caller, params, (enabling, change) =>
          enabling.save(change, params.extension, body),
        );
        return { status: created ? 201 : 200, body: present(enablement) };
      },
    ),
    route(
      {
        method: 'delete',
        path: `${base}/extensions/{extension}`,
        operationId: `disable${noun}Extension`,
        summary: 'Disable an extension (owner)',
        access: 'member',
        responses: { 204: 'nothing' },
      },
      async ({ caller, params }) => {
        await changing(caller, params, (enabling, change) => enabling.disable(change, params.extension));
        return { status: 204 };
      },
    ),
  ];

  const repository = route(
    {
      method: 'get',
      path: '/v1/extensions',
      operationId: 'listExtensions',
      summary: 'List the extensions that can be enabled, each with the schema of its settings',
      access: 'member',
      responses: { 200: PageOf(api.AvailableExtension) },
    },
    () => {
      const items = chains.repository.all.map(({ extension: { name, summary, kind, settings }, trust }) => {
        return {
          name,
          summary,
          kind,
          settings,
          builtIn: trust === 'built-in',
          verified: trust !== 'unverified',
        };
      });
      return { status: 200, body: { items, next: null } };
    },
  );
  return [repository, ...hosts.flatMap(routesOf)];
}

function present({ extension, channel, settings, lapses }: Reaching): api.EnabledExtension {
  return {
    name: extension.name,
    channel: channel.name,
    settings: { ...settings },
    lapse: lapses.join('; ') || null,
  };
}
