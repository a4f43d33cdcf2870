import Type from 'typebox';
import { compileCheck } from '../platform/schema.js';
import { Input } from '../sdk/protocol/api/common.js';
import type { Extension } from './contract.js';
import { settingsCheckOf } from './settings.js';

const functions = [
  'configure',
  'readsBody',
  'governs',
  'submitsTo',
  'flows',
  'sources',
  'admit',
  'publish',
  'inflow',
  'rejected',
  'wake',
] as const;
/** What the gateway itself gives as `rejectedBy`. */
export const coreSteps = [
  'rights',
  'duplicates',
  'attachments',
  'moderation',
  'readers',
  'channel',
  'sender',
  'expiry',
];
/** Those, and its own marks. */
const reserved = [...coreSteps, 'via', 'transformed'];

const checkShape = compileCheck(
  Input({
    name: Type.String({ pattern: '^[a-z][a-z0-9-]{0,49}$' }),
    summary: Type.String({ minLength: 1 }),
    kind: Type.Enum(['channel', 'member', 'process']),
    settings: Type.Object({}),
    declares: Input({ deterministic: Type.Boolean(), leavesBodyAlone: Type.Boolean() }),
    examples: Type.Optional(Type.Array(Type.Object({ settings: Type.Object({}) }))),
    ...Object.fromEntries(functions.map((name) => [name, Type.Optional(Type.Unknown())])),
  }),
  'json',
);

/** For a module that no compiler has held to the contract: a misspelt step would otherwise never run. */
export function checkDefinition(candidate: unknown): Extension {
  if (typeof candidate !== 'object' || candidate === null)
    throw new Error('its default export is not an extension');
  const extension = checkShape(candidate) as Extension;
  const faulty = functions.find((name) => !['function', 'undefined'].includes(typeof extension[name]));
  if (faulty) throw new Error(`${faulty} must be a function`);
  if (reserved.includes(extension.name)) throw new Error(`the name ${extension.name} is reserved`);
  if (extension.kind !== 'process' && ('governs' in extension || 'sources' in extension)) {
    throw new Error('only the kind process can have governs or sources');
  }
  settingsCheckOf(extension);
  return extension;
}
