import { noticeSender } from '../../sdk/protocol/notices.js';
import { hashPassword } from '../sessions/passwords.js';
import { createPredefinedChannel } from './channels.js';
import { Members } from './entities.js';
import { addMember } from './members.js';
import { administratorName, visitorName } from './names.js';
import type { Registry } from './registry.js';

/** Gives an empty registry the members and channels that must exist from the start. */
export async function found(registry: Registry, adminPassword: string | undefined): Promise<void> {
  if (await registry.store.manager.exists(Members)) return;
  if (!adminPassword) {
    throw new Error('QUAYSIDE_ADMIN_PASSWORD is not set; a new database needs it, as there is no default');
  }
  const passwordHash = await hashPassword(adminPassword);
  await registry.change(async (change) => {
    // Another gateway may have been starting too.
    if (await change.manager.exists(Members)) return;
    await addMember(change, noticeSender, 'system');
    await addMember(change, visitorName, 'visitor');
    const administrator = await addMember(change, administratorName, 'administrator', passwordHash);
    await createPredefinedChannel(change, administrator, 'administration', {
      name: 'administration',
      description: 'From any member to the administrator',
    });
    await createPredefinedChannel(change, administrator, 'visitor', {
      name: visitorName,
      description: 'From visitors to the administrator',
    });
  });
}
