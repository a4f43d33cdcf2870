import Type from 'typebox';
import * as api from '../../../../sdk/protocol/api/members.js';
import { changesOf } from '../../forms/schema.js';
import { path, withQuery } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { go } from '../../state/navigation.js';
import { ask, reveal } from '../../ui/dialog.js';
import { number, size } from '../../ui/wording.js';

export function quotaFacts({
  channels,
  messagesPerSecond,
  storageBytes,
}: api.Quotas): Record<string, string> {
  return {
    'Channel quota': number(channels),
    'Messages per second': number(messagesPerSecond),
    Storage: size(storageBytes),
  };
}

export function showInvitation(member: string, { invitation }: Partial<api.Invitation>): void {
  if (invitation)
    reveal(
      'Invitation',
      `Pass this to ${member}, who chooses "Accept an invitation" here and sets a password.`,
      invitation,
    );
}

export function register(): void {
  ask({
    title: 'Register a member',
    text: 'Without a password, you get a one-time invitation to pass on.',
    schema: Type.Object({ ...api.NewMember.properties, role: api.Role }),
    initial: { role: 'user' },
    verb: 'Register',
    async run(member) {
      const registered = await call<api.RegisteredMember>('POST', '/v1/members', member);
      showInvitation(registered.name, registered);
      return `Registered ${registered.name}`;
    },
  });
}

export function invite({ name }: api.Member): void {
  ask({
    title: `Invite ${name} again`,
    text: 'This is for a member that has lost its password. Whoever has the invitation sets a new one, which revokes the credentials of the member.',
    verb: 'Invite',
    isDestructive: true,
    run: async () =>
      showInvitation(name, await call<api.Invitation>('POST', path`/v1/members/${name}/invitation`)),
  });
}

export function changeRole({ name, role }: api.Member): void {
  ask({
    title: `Change the role of ${name}`,
    text: 'An auditor sees what an administrator sees, and changes nothing.',
    schema: api.RoleChange,
    initial: { role },
    verb: 'Save',
    run: (change, force) => call('PUT', withQuery(path`/v1/members/${name}/role`, { force }), change),
  });
}

export function changeQuotas({ name, quotas }: api.Member): void {
  ask({
    title: `Change the quotas of ${name}`,
    text: "An empty field returns to the policy's quota.",
    schema: api.QuotaChange,
    initial: quotas,
    verb: 'Save',
    run: (values) => call('PUT', path`/v1/members/${name}/quotas`, changesOf(quotas ?? {}, values)),
  });
}

export function changePassword({ name }: api.Member): void {
  ask({
    title: 'Change your password',
    text: 'All of your sessions end, this one too, and your credentials are revoked unless you keep them.',
    schema: api.PasswordChange,
    verb: 'Change',
    async run(change) {
      await call('PUT', path`/v1/members/${name}/password`, change);
      return 'Log in with your new password';
    },
  });
}

export function unregister({ name }: api.Member): void {
  ask({
    title: `Unregister ${name}`,
    text: 'Its subscriptions, sessions and mailbox end. This cannot be undone.',
    verb: 'Unregister',
    isDestructive: true,
    async run(_values, force) {
      await call('DELETE', withQuery(path`/v1/members/${name}`, { force }));
      go('#/members');
      return `Unregistered ${name}`;
    },
  });
}
