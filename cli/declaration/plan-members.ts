import type { Member, PolicyChange, QuotaChange, Quotas } from '../../sdk/protocol/api/members.js';
import { hasCode } from '../../sdk/protocol/errors.js';
import { describe, differing, isEmpty } from './fields.js';
import type { DeclaredMember } from './format.js';
import type { Plan } from './plan.js';
import { Named } from './survey.js';
import type { Path } from './yaml-file.js';

export function planPolicy(plan: Plan, { quotas = {}, ...rules }: PolicyChange): void {
  const { policy } = plan.survey;
  const details = [
    ...describe(differing(rules, policy), policy),
    ...describe(differing(quotas, policy.quotas), policy.quotas),
  ];
  if (details.length === 0) return;
  const make = (): Promise<unknown> => plan.client.policy.update({ ...rules, quotas });
  plan.add({
    stage: 'members',
    action: 'change',
    subject: 'policy',
    details,
    path: ['policy'],
    left: plan.forAdministrator,
    make,
  });
}

export function planMembers(plan: Plan, declared: DeclaredMember[], policy: PolicyChange = {}): void {
  plan.declared = Named.from(declared);
  const common = { ...plan.survey.policy.quotas, ...policy.quotas };
  for (const member of declared) {
    planRole(plan, member);
    planQuotas(plan, member, common);
  }
  for (const { name, role } of plan.survey.members.all) {
    if (!isUnwanted(plan, { name, role })) continue;
    const make = (): Promise<void> => plan.client.members.unregister(name, { force: plan.options.force });
    plan.add({
      stage: 'departures',
      action: 'remove',
      subject: `member ${name}`,
      path: ['members'],
      left: plan.forAdministrator,
      make,
    });
  }
}

/** Notes a fault unless the name is that of a member, present or planned. Returns what must happen before it can be used. */
export async function requireMember(
  plan: Plan,
  name: string,
  path: Path,
  { orAlliance = false } = {},
): Promise<string | undefined> {
  const actual = plan.survey.members.get(name);
  if (plan.options.prune && actual && isUnwanted(plan, actual))
    plan.faults.add(path, `${name} is not among the file's members, and would be pruned`);
  if ((plan.declared?.get(name)?.role ?? actual?.role) === 'auditor')
    plan.faults.add(path, `${name} is an auditor, and so has no part in any channel or resource`);
  const planned = plan.planned.members.get(name);
  if (planned) return planned.left && `until ${planned.name} is registered`;
  if (actual || (orAlliance && (await isAlliance(plan, name)))) return undefined;
  plan.faults.add(path, `${name} is not a member, at the gateway or in this file`);
  return undefined;
}

function isUnwanted({ survey, declared }: Plan, { name, role }: Pick<Member, 'name' | 'role'>): boolean {
  return survey.seesAll && declared !== undefined && !declared.get(name) && role !== 'administrator';
}

async function isAlliance({ client }: Plan, name: string): Promise<boolean> {
  try {
    return (await client.members.get(name)).role === 'alliance';
  } catch (error) {
    if (hasCode(error, 'not_found')) return false;
    throw error;
  }
}

function planRole(plan: Plan, { name, role, path }: DeclaredMember): void {
  const { members } = plan.client;
  const actual = plan.survey.members.get(name);
  const change = { subject: `member ${name}`, path, left: plan.forAdministrator };
  if (!actual) {
    plan.planned.members.set(name, { name, left: change.left });
    plan.add({
      ...change,
      stage: 'members',
      action: 'add',
      details: describe({ role }),
      make: () => members.register({ name, role }),
    });
  } else if (role && role !== actual.role) {
    // An auditor must have given up its channels first, and the caller needs its own role to the end.
    const stage = plan.isMe(name) ? 'stepping down' : role === 'auditor' ? 'departures' : 'members';
    const make = (): Promise<unknown> => members.setRole(name, role, { force: plan.options.force });
    plan.add({ ...change, stage, action: 'change', details: describe({ role }, actual), make });
  }
}

/** The gateway shows only the quotas in force, so one that equals the policy's is taken to follow it. */
function planQuotas(plan: Plan, { name, quotas = {}, path }: DeclaredMember, common: Quotas): void {
  const { members, policy } = plan.survey;
  const inForce = members.get(name) ? members.get(name)?.quotas : policy.quotas;
  if (!inForce) {
    if (!isEmpty(quotas)) plan.unseen++;
    return;
  }
  const defaults = { channels: null, messagesPerSecond: null, storageBytes: null };
  const actual = { ...defaults, ...differing(inForce, policy.quotas) };
  const wanted = Object.entries(quotas).map(([quota, value]) => {
    const key = quota as keyof Quotas;
    return [quota, value === (actual[key] ?? common[key]) ? actual[key] : value] as const;
  });
  plan.addFields<QuotaChange>(
    { stage: 'members', subject: `quotas of ${name}`, path, left: plan.forAdministrator },
    { wanted: Object.fromEntries(wanted), actual, defaults },
    (fields) => plan.client.members.setQuotas(name, fields),
  );
}
