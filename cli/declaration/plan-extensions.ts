import { isDeepStrictEqual } from 'node:util';
import type { EnabledExtension } from '../../sdk/protocol/api/extensions.js';
import type { TriedSettings } from '../../sdk/protocol/api/settings-trial.js';
import { all } from '../client/selection.js';
import { targetOf } from '../messages/content.js';
import { describe, differing, isEmpty } from './fields.js';
import type { DeclaredExtension } from './format.js';
import type { Plan, Planned } from './plan.js';
import { Named, writtenSettings } from './survey.js';
import type { Path } from './yaml-file.js';
import { isMapping, type Mapping } from './yaml-values.js';

/** A channel or a mailbox, as the plan finds it and leaves it. */
export interface Host {
  name: string;
  path: Path;
  exists: boolean;
  /** Who owns it once the file is applied. */
  owner: string;
  isHandedOver: boolean;
  /** Why the caller cannot change it now. */
  left?: string;
}

/** Returns why one of the extensions cannot be enabled now, if one cannot. */
export async function planExtensions(
  plan: Plan,
  host: Host,
  declared: DeclaredExtension[],
): Promise<string | undefined> {
  const { extensions } = plan.client;
  const target = targetOf(host.name);
  const enabled = host.exists ? await all(extensions.list(target)) : [];
  const wanted = declared.map(({ name }) => name);
  const extras = enabled.map(({ name }) => name).filter((name) => !wanted.includes(name));
  const common = { path: [...host.path, 'extensions'], left: host.left };
  for (const name of extras) {
    const subject = `extension ${name} on ${host.name}`;
    plan.add({
      ...common,
      stage: 'disabling',
      action: 'remove',
      subject,
      make: () => extensions.disable(target, name),
    });
  }

  const order = enabled.map(({ name }) => name).filter((name) => wanted.includes(name));
  let obstacle: string | undefined;
  for (const extension of declared) {
    const actual = enabled.find(({ name }) => name === extension.name);
    const left = await planExtension(plan, host, extension, actual).catch((error: unknown) => {
      plan.faults.addRefusal(extension.path, error);
    });
    if (actual) continue;
    order.push(extension.name);
    obstacle ??= left ?? undefined;
  }
  if (isDeepStrictEqual(order, wanted)) return obstacle;
  plan.add({
    ...common,
    stage: 'order',
    action: 'change',
    subject: `order of the extensions on ${host.name}`,
    details: [wanted.join(', ')],
    left: host.left ?? obstacle,
    make: () => extensions.order(target, plan.options.prune ? wanted : [...wanted, ...extras]),
  });
  return obstacle;
}

/** Only the gateway knows its defaults and how it spells names, so it is asked what it would store. */
async function planExtension(
  plan: Plan,
  host: Host,
  declared: DeclaredExtension,
  actual?: EnabledExtension,
): Promise<string | undefined> {
  const { name, path, settings } = declared;
  const present = actual && writtenSettings(plan.survey, actual);
  const needs = plannedIn(plan, [settings, host.name, host.owner]);
  const isAsWritten = isDeepStrictEqual(present, settings) && needs.resources.length === 0;
  if (isAsWritten && !actual?.lapse && !host.isHandedOver) return undefined;
  if (!actual) requireSuitable(plan, host, declared);

  // What the file leaves out is kept, unless it is pruned.
  const kept = Object.fromEntries(
    Object.entries(actual?.settings ?? {}).filter(([key]) => present && key in present && !(key in settings)),
  );
  const tryOut = (given: Mapping): Promise<TriedSettings> => trial(plan, host, name, given, needs);
  const tried = await tryOut(plan.options.prune ? settings : { ...kept, ...settings });
  const missing = Object.values(needs)
    .flat()
    .find(({ left }) => left);
  const left =
    host.left ??
    (tried.needsOwner ? plan.for(host.owner) : undefined) ??
    (missing && `until ${missing.name} is there as the file has it`);
  const stage = host.name.startsWith('@') ? 'consents' : 'extensions';
  const change = { stage, subject: `extension ${name} on ${host.name}`, path, left } as const;
  const save = (given: Mapping) => (): Promise<unknown> =>
    plan.client.extensions.enable(targetOf(host.name), name, given);
  if (!actual) {
    plan.add({ ...change, action: 'add', details: describe(settings), make: save(settings) });
    return left;
  }

  const isStored = (key: string, stored: Mapping): boolean =>
    isDeepStrictEqual(stored[key], actual.settings[key]);
  const changed = Object.fromEntries(
    Object.entries(settings).filter(([key]) => !isStored(key, tried.settings)),
  );
  const alone = plan.options.prune || isEmpty(kept) ? tried : await tryOut(settings).catch(() => tried);
  const dropped = Object.fromEntries(
    Object.keys(kept)
      .filter((key) => !isStored(key, alone.settings))
      .map((key) => [key, null]),
  );
  // One call, since the settings may be valid only with both parts.
  const make = save({ ...settings, ...(plan.options.prune && dropped) });
  if (!isEmpty(changed)) {
    const rewritten = differing(changed, present ?? {});
    const repinned = Object.keys(changed).filter((key) => !(key in rewritten));
    const details = [
      ...describe(rewritten, present),
      ...repinned.map((key) => `${key}: with a resource's new version`),
    ];
    plan.add({ ...change, action: 'change', details, make });
  } else if (actual.lapse ?? (host.isHandedOver && tried.needsOwner)) {
    const details = [actual.lapse ?? 'its new owner must save it again'];
    plan.add({ ...change, stage: 'renewals', action: 'change', details, make });
  }
  if (!isEmpty(dropped))
    plan.add({
      ...change,
      action: 'remove',
      subject: `settings of ${change.subject}`,
      details: describe(dropped, present),
      make,
    });
  return left;
}

type Needs = Record<keyof Plan['planned'], Planned[]>;

function trial(plan: Plan, host: Host, name: string, given: Mapping, needs: Needs): Promise<TriedSettings> {
  const settings = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  // An auditor may not ask, and so compares the settings as they are written.
  if (plan.survey.me.role === 'auditor') return Promise.resolve({ settings, needsOwner: false });
  const planned = Object.fromEntries(
    Object.entries(needs).map(([kind, things]) => [kind, things.map((thing) => thing.name)]),
  );
  const owner = plan.isAdministrator ? host.owner : undefined;
  return plan.client.extensions.trySettings(name, { channel: host.name, owner, settings, planned });
}

function requireSuitable({ survey, faults }: Plan, host: Host, { name, path }: DeclaredExtension): void {
  const kind = survey.extensions.get(name)?.kind;
  if (kind === (host.name.startsWith('@') ? 'channel' : 'member'))
    faults.add(path, `${name} is an extension for a ${kind}`);
}

/** The planned things whose names occur in a value, as keys or as text. */
function plannedIn({ planned }: Plan, value: unknown): Needs {
  const textsOf = (inner: unknown): string[] => {
    if (typeof inner === 'string') return [inner.replace(/^@|:\d+$/g, '')];
    if (Array.isArray(inner)) return inner.flatMap(textsOf);
    return isMapping(inner) ? Object.entries(inner).flatMap(textsOf) : [];
  };
  const texts = textsOf(value);
  const among = (things: Named<Planned>): Planned[] => [
    ...new Set(texts.flatMap((text) => things.get(text) ?? [])),
  ];
  return {
    members: among(planned.members),
    channels: among(planned.channels),
    resources: among(planned.resources),
  };
}
