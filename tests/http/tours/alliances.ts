import { password } from '../../support/system.js';
import type { Tour } from '../documented-client.js';

export async function tourAlliances({
  call,
  params,
  scene: { sender: leader, reader: ally, stranger },
}: Tour) {
  Object.assign(params, { name: 'tour-alliance', member: 'reader', channel: 'tour-of-alliances' });
  await call(leader, 'foundAlliance', { name: params.name, description: 'A tour', invite: ['reader'] });
  await call(ally, 'leaveAlliance');
  await call(leader, 'inviteAlly');
  for (const id of ['listAlliances', 'joinAlliance', 'getAlliance', 'getMember']) await call(ally, id);
  await call(stranger, 'logIn', { name: 'reader', password, actingAs: params.name });

  await call(leader, 'createChannel', { name: params.channel });
  params.member = params.name;
  await call(leader, 'changeSubscription', {});
  await call(leader, 'listSubscribers');

  params.member = 'reader';
  for (const id of ['removeAlly', 'dissolveAlliance', 'destroyChannel']) await call(leader, id);
}
