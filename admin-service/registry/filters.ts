import { hash } from 'node:crypto';
import { isPath } from '../../extensions/filtering/fields.js';
import type { Limit, Rules } from '../../extensions/filtering/rules.js';
import { readsBody, Sieve } from '../../extensions/filtering/sieve.js';
import { checkExpression } from '../../extensions/vertical/expression-settings.js';
import type { SubscriptionChange } from '../../sdk/protocol/api/channels.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { includesReading } from './rights.js';
import type { Reader, RegistryView } from './view.js';

/** A reader's rules. The keys are digests: of all of them, and of the owner's part. */
export interface Filtering extends Rules {
  sieve: Sieve;
  /** The owner's part alone. */
  imposed: Sieve;
  key: string;
  gatesKey: string;
}

const closed: Limit = { imposedFilter: { types: [] }, fields: null };

/** A change to an alliance's subscription renews those of its allies, so a reader's row stands for all of its rules. */
const known = new WeakMap<Reader, Filtering | undefined>();

/** Undefined for a reader that gets everything. */
export function filteringOf(view: RegistryView, reader: Reader): Filtering | undefined {
  if (!known.has(reader)) known.set(reader, compile({ gates: gatesOf(view, reader), own: reader.filter }));
  return known.get(reader);
}

/** What is imposed on a member holds however it reads. What is imposed on an alliance limits only that way of reading. */
function gatesOf(view: RegistryView, reader: Reader): Limit[][] {
  const hasOwnRight = reader.isDirect && includesReading(reader.right);
  const shares = hasOwnRight
    ? []
    : reader.through.map((id) => view.subscription(reader.channelId, id) ?? closed);
  return [[reader], shares]
    .map((gate) => gate.map(({ imposedFilter, fields }) => ({ imposedFilter, fields })))
    .filter((gate) => gate.length > 0 && gate.every(({ imposedFilter, fields }) => imposedFilter ?? fields));
}

function compile(rules: Rules): Filtering | undefined {
  if (rules.gates.length === 0 && !rules.own) return undefined;
  const keyOf = (part: object): string => hash('sha256', JSON.stringify(part), 'base64url').slice(0, 22);
  return {
    ...rules,
    sieve: new Sieve(rules),
    imposed: new Sieve({ ...rules, own: null }),
    key: keyOf(rules),
    gatesKey: keyOf(rules.gates),
  };
}

/** Refuses now whatever would fail for every message. */
export async function checkFilterTerms(terms: SubscriptionChange, isEncrypted: boolean): Promise<void> {
  const { filter = null, imposedFilter = null, fields = null } = terms;
  for (const [name, given] of Object.entries({ filter, imposedFilter })) {
    if (!given) continue;
    if (!given.types && given.condition === undefined)
      throw invalid(name, 'must have types or a condition; null removes it');
    await checkExpression(`${name}.condition`, given.condition, 'condition', given.namespaces);
  }
  const faulty = fields?.findIndex((field) => !isPath(field)) ?? -1;
  if (faulty >= 0)
    throw invalid(`fields.${faulty}`, 'must be names joined by dots, such as address.postcode');
  if (isEncrypted && readsBody({ gates: [[{ imposedFilter, fields }]], own: filter })) {
    const detail =
      'The channel is encrypted, so the gateway cannot read its bodies; filter on type and header';
    throw new QuaysideError('conflict', detail);
  }
}
