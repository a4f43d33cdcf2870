import Type, { type Static } from 'typebox';
import { Input } from '../../sdk/protocol/api/common.js';

const yearSeconds = 365 * 86_400;

export const defaults = { keepBodies: true, keepSeconds: yearSeconds };

export const Settings = Input({
  keepBodies: Type.Optional(
    Type.Boolean({
      default: defaults.keepBodies,
      description: 'Whether bodies are recorded. If not, only their digests are',
    }),
  ),
  keepSeconds: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: 100 * yearSeconds,
      default: defaults.keepSeconds,
      description: 'Bodies are erased at this age, also those recorded earlier. The rest is kept for good',
    }),
  ),
});
export type Settings = Static<typeof Settings>;
