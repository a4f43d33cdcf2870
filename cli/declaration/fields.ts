import { isDeepStrictEqual } from 'node:util';
import { isMapping, type Mapping } from './yaml-values.js';

/** The fields of `wanted` that `actual` does not have like that. */
export function differing<Fields extends object>(wanted: Fields, actual: object): Partial<Fields> {
  const isNew = ([field, value]: [string, unknown]): boolean =>
    value !== undefined && !isDeepStrictEqual(value, (actual as Mapping)[field]);
  return Object.fromEntries(Object.entries(wanted).filter(isNew)) as Partial<Fields>;
}

/** Of the fields that have defaults, those in which `actual` departs from them. */
export function departures<Fields extends object>(actual: Fields, defaults: object): Partial<Fields> {
  return Object.fromEntries(
    Object.entries(differing(actual, defaults)).filter(([field]) => field in defaults),
  ) as Partial<Fields>;
}

/** The defaults that would undo what `actual` has and `wanted` does not mention. */
export function unmentioned<Fields extends object>(
  wanted: object,
  actual: object,
  defaults: Fields,
): Partial<Fields> {
  return Object.fromEntries(
    Object.entries(differing(defaults, actual)).filter(([field]) => !(field in wanted)),
  ) as Partial<Fields>;
}

export function isEmpty(fields: object): boolean {
  return Object.keys(fields).length === 0;
}

/** A line for each field, with its present value if there is one. A mapping is told by the parts of it that differ. */
export function describe(fields: object, actual?: object, prefix = ''): string[] {
  return Object.entries(fields).flatMap(([field, value]: [string, unknown]) => {
    const present = (actual as Mapping | undefined)?.[field];
    if (value === undefined) return [];
    if (isMapping(value) && isMapping(present) && !isDeepStrictEqual(value, present)) {
      const gone = Object.fromEntries(Object.keys(present).map((key) => [key, null]));
      return describe(differing({ ...gone, ...value }, present), present, `${prefix}${field}.`);
    }
    if (isMapping(value) && !actual && Object.values(value).some(isMapping))
      return Object.entries(value).map(([key, inner]) => `${field}.${key}: ${shown(inner)}`);
    return `${prefix}${field}: ${actual ? `${shown(present)} → ` : ''}${shown(value)}`;
  });
}

function shown(value: unknown): string {
  return value === undefined || value === null ? 'none' : JSON.stringify(value);
}
