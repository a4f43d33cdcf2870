import { type EncryptionSettings, recipientsOf } from '../../extensions/encryption/recipients.js';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { PageOf, Reason } from '../../sdk/protocol/api/common.js';
import * as api from '../../sdk/protocol/api/keys.js';
import { activeKeys } from '../../sdk/protocol/keys.js';
import { type Member, Members } from '../registry/entities.js';
import { addKey, checkNewKey, endKey } from '../registry/keys.js';
import { nameKey, notFound } from '../registry/names.js';
import { forbidden, requireOneOf, writeAccess } from '../registry/rights.js';
import type { RegistryView } from '../registry/view.js';
import type { AdminServices } from './services.js';

export function keyRoutes({ registry, view }: AdminServices): Route[] {
  /** What a member signed outlasts it, and its name may since have gone to another. */
  async function findKey(name: string, id: string): Promise<api.MemberKey> {
    const present = view.findMember(name)?.keys.find((key) => key.id === id);
    if (present) return present;
    for (const member of await registry.store.manager.findBy(Members, { key: nameKey(name) })) {
      const key = member.keys.find((candidate) => candidate.id === id);
      if (!key) continue;
      const hasLapsed = member.endedAt && key.status === 'active';
      return hasLapsed ? { ...key, status: 'retired', endedAt: member.endedAt?.toISOString() ?? null } : key;
    }
    throw notFound('key', id);
  }

  function endingRoute(verb: 'retire' | 'revoke', summary: string, requireRight: typeof requireSelf): Route {
    return route(
      {
        method: 'post',
        path: `/v1/members/{name}/keys/{id}/${verb}`,
        operationId: `${verb}Key`,
        summary,
        access: 'member',
        body: Reason,
        responses: { 200: api.MemberKey },
      },
      ({ caller, params, body }) =>
        registry.change(async (change) => {
          const member = await change.member(params.name);
          requireRight(caller, member);
          return { status: 200, body: await endKey(change, member, params.id, `${verb}d`, body.reason) };
        }),
    );
  }

  return [
    route(
      {
        method: 'post',
        path: '/v1/members/{name}/keys',
        operationId: 'registerKey',
        summary: "Register a public key of one's own, for signing or encryption",
        access: 'member',
        body: api.NewKey,
        responses: { 200: api.MemberKey, 201: api.MemberKey },
      },
      async ({ caller, params, body }) => {
        const checked = await checkNewKey(body);
        requireSelf(caller, view.memberNamed(params.name));
        const { key, isNew } = await registry.change(async (change) =>
          addKey(change, await change.memberById(caller.id), checked),
        );
        return { status: isNew ? 201 : 200, body: key };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/members/{name}/keys',
        operationId: 'listKeys',
        summary: "List a member's public keys, retired and revoked ones too",
        access: 'member',
        responses: { 200: PageOf(api.MemberKey) },
      },
      ({ params }) => ({ status: 200, body: { items: view.memberNamed(params.name).keys, next: null } }),
    ),
    route(
      {
        method: 'get',
        path: '/v1/members/{name}/keys/{id}',
        operationId: 'getKey',
        summary: 'Show a key, even of a member that has been unregistered',
        access: 'member',
        responses: { 200: api.MemberKey },
      },
      async ({ params }) => ({ status: 200, body: await findKey(params.name, params.id) }),
    ),
    endingRoute('retire', "Stop using a key of one's own; what it has signed stays valid", requireSelf),
    endingRoute(
      'revoke',
      'Disown a key and all that it has signed (the member itself or an administrator)',
      (caller, { id }) => requireOneOf(caller, [id], 'the member itself'),
    ),
    route(
      {
        method: 'get',
        path: '/v1/channels/{channel}/keys',
        operationId: 'getChannelKeys',
        summary: 'Show a writer the keys to sign with and to encrypt for; a mailbox is @ and its member',
        access: 'member',
        responses: { 200: api.ChannelKeys },
      },
      ({ caller, params }) => ({ status: 200, body: channelKeys(view, caller, params.channel) }),
    ),
  ];
}

/** Whoever could add a key for a member could sign and read in its name. */
function requireSelf(caller: Caller, member: Member): void {
  if (caller.id !== member.id) throw forbidden(`Only ${member.name} itself may do this`);
}

function channelKeys(view: RegistryView, caller: Caller, name: string): api.ChannelKeys {
  const channel = view.channelNamed(name);
  const sender = view.member(caller.id);
  if (writeAccess(channel, sender, view.subscription(channel.id, sender.id)) === 'none')
    throw forbidden(`${sender.name} may not write to ${channel.name}`);
  const encryption = view.extensionsOn(channel.id).find((enabled) => enabled.name === 'encryption');
  const readers = view.readersOf(channel.id).map(({ memberId }) => view.member(memberId).name);
  const settings: EncryptionSettings = encryption?.settings ?? {};
  return {
    channel: channel.name,
    encrypted: encryption !== undefined,
    ...recipientsOf(sender.name, readers, settings, (member) => view.findMember(member)),
    signingKeys: activeKeys(view.member((caller.actingMember ?? caller).id).keys, 'signing')
      .map(({ id }) => id)
      .reverse(),
  };
}
