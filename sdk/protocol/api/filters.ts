import Type, { type Static } from 'typebox';
import { Identifier, Input } from './common.js';
import { Cel, Namespaces } from './expressions.js';

/** A message passes if it has one of the types and meets the condition. */
export const Filter = Input({
  types: Type.Optional(
    Type.Array(Identifier, { minItems: 1, maxItems: 256, description: 'Any type unless given' }),
  ),
  condition: Type.Optional(Cel('A condition in CEL on `message`, and on the body as `json` or `xml`')),
  namespaces: Type.Optional(Namespaces),
});
export type Filter = Static<typeof Filter>;

export const Fields = Type.Array(Identifier, {
  minItems: 1,
  maxItems: 256,
  description: 'The JSON fields that the subscriber gets, such as `address.postcode`',
});

export interface FiltersNotices {
  /** About the first message that a filter could not judge, and then at most once an hour. */
  'quayside.subscription.filter-failed': {
    channel: string;
    member: string;
    id: string;
    reason: string;
    /** `waiting`: it is tried again, and holds up the messages behind it. */
    outcome: 'filtered' | 'waiting';
  };
}
