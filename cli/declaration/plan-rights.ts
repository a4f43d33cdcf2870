import { type SubscriptionChange, termDefaults } from '../../sdk/protocol/api/channels.js';
import { all } from '../client/selection.js';
import { describe } from './fields.js';
import type { DeclaredRight } from './format.js';
import type { Host } from './plan-extensions.js';
import { requireMember } from './plan-members.js';
import type { Plan } from './plan.js';
import { grantsOn, isSameName, Named } from './survey.js';

/** `collector` is the present owner of a collecting channel, whose right to read comes and goes with the channel. */
export async function planRights(
  plan: Plan,
  host: Host,
  declared: DeclaredRight[],
  collector?: string,
): Promise<void> {
  const { subscriptions } = plan.client;
  const { force, prune } = plan.options;
  const grants = host.exists ? await grantsOn(plan.client, host.name) : [];
  const granted = Named.from(grants.map((grant) => ({ ...grant, name: grant.member })));
  const subjectOf = (member: string): string => `right of ${member} on ${host.name}`;

  const named = Named.from(declared);
  for (const { member, right } of grants) {
    if (
      named.get(member) ||
      (collector && [collector, host.owner].some((owner) => isSameName(owner, member)))
    )
      continue;
    const make = (): Promise<void> => subscriptions.remove(host.name, member, { force });
    plan.add({
      stage: 'rights',
      action: 'remove',
      subject: `${subjectOf(member)}: ${right}`,
      path: [...host.path, 'rights'],
      left: host.left,
      make,
    });
  }

  for (const { name, path, terms } of declared) {
    const missing = await requireMember(plan, name, path, { orAlliance: true });
    const isCollector = collector !== undefined && isSameName(name, host.owner);
    if (collector !== undefined && !isCollector && terms.right !== 'write')
      plan.faults.add(
        path,
        `${host.name} is a collecting channel, which only its owner reads; the right must be write`,
      );
    await checkFilters(terms).catch((error: unknown) => plan.faults.addRefusal(path, error));

    // Creating or handing over a collecting channel subscribes its new owner, and unsubscribes the old one.
    const isRenewed =
      collector !== undefined &&
      (host.isHandedOver || !host.exists) &&
      (isCollector || isSameName(name, collector));
    const renewed = isCollector ? { ...termDefaults, right: 'read' } : undefined;
    const actual = isRenewed ? renewed : granted.get(name);
    const change = {
      stage: 'rights',
      subject: subjectOf(name),
      path,
      left: host.left ?? missing ?? (isRenewed ? plan.for(host.owner) : undefined),
    } as const;
    const save = (fields: SubscriptionChange): Promise<unknown> =>
      subscriptions.set(host.name, name, fields, { force });
    if (actual) {
      plan.addFields<SubscriptionChange>(change, { wanted: terms, actual, defaults: termDefaults }, save);
    } else {
      const { right, ...limits } = terms;
      // What was imposed on an earlier subscription would come back.
      const make = (): Promise<unknown> => save({ ...(prune && termDefaults), ...terms });
      plan.add({
        ...change,
        action: 'add',
        subject: `${change.subject}: ${right}`,
        details: describe(limits),
        make,
      });
    }
  }
}

/** A handover dismisses the deputies, so only the owner that the file names appoints them. */
export async function planDeputies(plan: Plan, host: Host, declared: string[]): Promise<void> {
  const { deputies } = plan.client;
  const appointed = host.exists && !host.isHandedOver ? await all(deputies.list(host.name)) : [];
  const common = {
    stage: 'rights',
    path: [...host.path, 'deputies'],
    left: plan.for(host.owner) ?? host.left,
  } as const;
  for (const [place, name] of declared.entries()) {
    const missing = await requireMember(plan, name, [...common.path, String(place)]);
    if (appointed.some(({ member }) => isSameName(member, name))) continue;
    plan.add({
      ...common,
      action: 'add',
      subject: `deputy ${name} on ${host.name}`,
      left: common.left ?? missing,
      make: () => deputies.appoint(host.name, name),
    });
  }
  for (const { member } of appointed.filter(
    ({ member }) => !declared.some((name) => isSameName(member, name)),
  ))
    plan.add({
      ...common,
      action: 'remove',
      subject: `deputy ${member} on ${host.name}`,
      make: () => deputies.dismiss(host.name, member),
    });
}

/** By the gateway's own check, which is slow to load and so is loaded only for a file that has filters. */
async function checkFilters(terms: SubscriptionChange): Promise<void> {
  if (!terms.imposedFilter && !terms.fields) return;
  const { checkFilterTerms } = await import('../../admin-service/registry/filters.js');
  await checkFilterTerms(terms, false);
}
