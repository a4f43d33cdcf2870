import { type Channel, type ChannelChange, channelDefaults } from '../../sdk/protocol/api/channels.js';
import { all } from '../client/selection.js';
import { describe } from './fields.js';
import type { DeclaredChannel } from './format.js';
import { type Host, planExtensions } from './plan-extensions.js';
import { requireMember } from './plan-members.js';
import { planDeputies, planRights } from './plan-rights.js';
import type { Plan } from './plan.js';
import { forEach, isSameName, Named } from './survey.js';

export async function planChannels(
  plan: Plan,
  declared: DeclaredChannel[],
  isWholeGateway: boolean,
): Promise<void> {
  // Each channel first, since an extension on one may name any other.
  const hosts: [DeclaredChannel, Host][] = [];
  const asked = await askedFor(plan);
  for (const channel of declared) hosts.push([channel, await planChannel(plan, channel, asked)]);
  await forEach(hosts, 'channels', ([channel, host]) => planInside(plan, channel, host));

  const named = Named.from(declared);
  const owners = Named.from(hosts.map(([, { owner }]) => ({ name: owner })));
  for (const { name, owner, predefined } of plan.survey.channels.all) {
    const isLookedAfter = plan.survey.seesAll ? isWholeGateway || owners.get(owner) : plan.isMe(owner);
    if (predefined || named.get(name) || !isLookedAfter) continue;
    const make = (): Promise<void> => plan.client.channels.destroy(name, { force: plan.options.force });
    plan.add({
      stage: 'destruction',
      action: 'remove',
      subject: `channel ${name}`,
      path: ['channels'],
      left: plan.isAdministrator ? undefined : plan.for(owner),
      make,
    });
  }
}

/** An administrator creates a channel for any owner, sets it up, and hands it over last. */
async function planChannel(plan: Plan, declared: DeclaredChannel, asked: Named<object>): Promise<Host> {
  const { name, path } = declared;
  const { me, channels } = plan.survey;
  const actual = channels.get(name);
  const owner = declared.owner ?? actual?.owner ?? me.name;
  const missing = await requireMember(plan, owner, [...path, 'owner']);
  const holder = actual?.owner ?? (plan.isAdministrator ? me.name : owner);
  const isHandedOver = !isSameName(holder, owner);
  const isTakenOver = plan.isAdministrator && plan.isMe(owner);
  const host = {
    name,
    path,
    owner,
    isHandedOver,
    exists: actual !== undefined,
    left: isTakenOver ? undefined : plan.for(holder),
  };

  if (isHandedOver) {
    plan.add({
      stage: isTakenOver ? 'channels' : 'handovers',
      action: 'change',
      subject: `channel ${name}`,
      details: describe({ owner }, { owner: holder }),
      path,
      left: (plan.isAdministrator ? undefined : host.left) ?? missing,
      make: () => plan.client.channels.update(name, { owner }, { force: plan.options.force }),
    });
  }
  if (!actual) return planCreation(plan, declared, host, asked);
  planSettings(plan, declared, actual, host.left);
  return host;
}

function planCreation(
  plan: Plan,
  { name, path, collecting, settings }: DeclaredChannel,
  host: Host,
  asked: Named<object>,
): Host {
  const approval =
    plan.survey.policy.channelApproval && !plan.isAdministrator
      ? `until an administrator approves ${name}`
      : undefined;
  const left = host.left ?? approval;
  plan.planned.channels.set(name, { name, left });
  plan.add({
    stage: 'channels',
    action: 'add',
    subject: `${approval && !host.left ? 'request for the ' : ''}channel ${name}`,
    details: describe({ collecting, ...settings }),
    path,
    left: asked.get(name) ? left : host.left,
    make: () => plan.client.channels.create({ name, collecting, ...settings }),
  });
  return { ...host, left };
}

function planSettings(
  plan: Plan,
  { name, path, collecting, settings }: DeclaredChannel,
  actual: Channel,
  left?: string,
): void {
  if (actual.predefined) plan.faults.add(path, `${name} is pre-defined, and cannot be changed`);
  if ((collecting ?? actual.collecting) !== actual.collecting)
    plan.faults.add([...path, 'collecting'], 'collecting is fixed when a channel is created');
  const isSameText = settings.description?.normalize() === actual.description.normalize();
  plan.addFields<ChannelChange>(
    { stage: 'channels', subject: `channel ${name}`, path, left },
    {
      wanted: { ...settings, ...(isSameText && { description: actual.description }) },
      actual,
      defaults: channelDefaults,
    },
    (fields) => plan.client.channels.update(name, fields),
  );
}

async function planInside(
  plan: Plan,
  { name, collecting, extensions, rights, deputies }: DeclaredChannel,
  host: Host,
): Promise<void> {
  const actual = plan.survey.channels.get(name);
  if (actual?.predefined) return;
  if (!plan.survey.seesAll && !plan.isMe(actual?.owner ?? host.owner)) {
    if (extensions ?? rights ?? deputies) plan.unseen++;
    return;
  }
  const obstacle = extensions && (await planExtensions(plan, host, extensions));
  const collector = (actual?.collecting ?? collecting) ? (actual?.owner ?? host.owner) : undefined;
  // Nobody is let into a channel that is being set up before all of its extensions are there.
  const left = host.left ?? (actual && !host.isHandedOver ? undefined : obstacle);
  if (rights) await planRights(plan, { ...host, left }, rights, collector);
  if (deputies) await planDeputies(plan, host, deputies);
}

/** The channels that the caller has asked an administrator for. */
async function askedFor(plan: Plan): Promise<Named<object>> {
  const requests = plan.survey.policy.channelApproval
    ? await all(plan.client.requests.list({ status: 'pending' }))
    : [];
  const own = requests.filter(({ kind, member }) => kind === 'channel' && plan.isMe(member));
  return Named.from(own.map(({ channel }) => ({ name: channel ?? '' })));
}
