import Type, { type Static } from 'typebox';
import { Input } from '../../sdk/protocol/api/common.js';

const daySeconds = 86_400;

export const defaults = { keepSeconds: 30 * daySeconds, allowEarlier: false };

export const Settings = Input({
  keepSeconds: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: 36_500 * daySeconds,
      default: defaults.keepSeconds,
      description:
        'How long a message is kept. A shorter time also applies to earlier messages; a longer one does not',
    }),
  ),
  allowEarlier: Type.Optional(
    Type.Boolean({
      default: defaults.allowEarlier,
      description: 'Whether readers also get what was published before their right to read began',
    }),
  ),
});
export type Settings = Static<typeof Settings>;
