import { hashPassword } from '../../admin-service/sessions/passwords.js';
import { findAdministrator, replacePassword } from '../../admin-service/sessions/recovery.js';
import { inspectSchema } from '../../migrations/index.js';
import { Database } from '../../platform/database.js';
import { compileCheck } from '../../platform/schema.js';
import { Input } from '../../sdk/protocol/api/common.js';
import { NewPassword } from '../../sdk/protocol/api/members.js';
import { Failure } from '../terminal/failure.js';
import type { Output } from '../terminal/output.js';
import { readNewSecret } from '../terminal/secret.js';

const checkInput = compileCheck(Input({ password: NewPassword }), 'json');

export async function runRecovery(name: string, output: Output): Promise<void> {
  const url = process.env.QUAYSIDE_DATABASE_URL;
  if (!url) throw new Failure('usage', 'QUAYSIDE_DATABASE_URL is not set.', ["Give it the gateway's value."]);
  if ((await inspectSchema(url)) !== 'current')
    throw new Failure('refused', 'No gateway of this version has run on that database.');
  const database = new Database(url, 1);
  try {
    const member = await findAdministrator(database, name);
    const { password } = checkInput({ password: await readNewSecret(`New password for ${member.name}`) });
    await replacePassword(database, member, await hashPassword(password));
    await output.done(
      { name: member.name },
      `${member.name} has the new password, and its sessions and credentials are ended.`,
    );
  } finally {
    await database.close();
  }
}
