import { mailboxName } from '../../sdk/protocol/text.js';
import type { Client } from '../client/client.js';
import { Faults } from './faults.js';
import type { DeclaredMember } from './format.js';
import { planChannels } from './plan-channels.js';
import { planExtensions } from './plan-extensions.js';
import { planMembers, planPolicy } from './plan-members.js';
import { planResource } from './plan-resources.js';
import { Plan, type PlanOptions } from './plan.js';
import { readDeclaration } from './reading.js';
import { forEach, survey } from './survey.js';
import { YamlFile } from './yaml-file.js';

/** Compares a file with the gateway, and changes nothing. Throws with all the faults that it finds in the file. */
export async function planFor(client: Client, file: string, options: PlanOptions): Promise<Plan> {
  const faults = new Faults(await YamlFile.read(file));
  const { policy, members, resources = [], channels } = readDeclaration(faults);
  const plan = new Plan(client, await survey(client), faults, options);
  if (policy) planPolicy(plan, policy);
  if (members) planMembers(plan, members, policy);
  for (const resource of resources) await planResource(plan, resource);
  if (channels) await planChannels(plan, channels, members !== undefined);
  await forEach(members ?? [], 'members', (member) => planOwnExtensions(plan, member));
  faults.throwIfAny();
  return plan;
}

async function planOwnExtensions(plan: Plan, { name, path, extensions }: DeclaredMember): Promise<void> {
  if (!extensions) return;
  if (!plan.survey.seesAll && !plan.isMe(name)) {
    plan.unseen++;
    return;
  }
  const exists = plan.survey.members.get(name) !== undefined;
  await planExtensions(
    plan,
    { name: mailboxName(name), path, exists, owner: name, isHandedOver: false, left: plan.for(name) },
    extensions,
  );
}
