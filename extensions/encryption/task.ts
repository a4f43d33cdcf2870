import { type EncryptedBody, readEncrypted } from '../../sdk/protocol/encrypted.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import type { Task } from '../task.js';

export type Addressing = Omit<EncryptedBody, 'jwe'> | { fault: string };

/** Reads whom a body is encrypted for. Parsing megabytes of a sender's JSON is too slow for the event loop. */
const task: Task<undefined, Uint8Array, Addressing> = () => (body) => {
  try {
    const { keyIds, group } = readEncrypted(body);
    return { keyIds, group };
  } catch (error) {
    return { fault: messageOf(error) };
  }
};

export default task;
