import { limits } from '../../sdk/protocol/limits.js';
import { toText } from '../../sdk/protocol/text.js';
import type { Event, VerdictEvent } from './events.js';

/** Numbered ids are indexed in blocks, so that a run of messages costs a few rows rather than one for each. */
const idsPerTerm = 128;

/** Values that a search asks for, or that a record has, by field. */
export type Criteria = Record<string, string | null | undefined>;

export function termsFor(criteria: Criteria): string[] {
  return Object.entries(criteria).flatMap(([field, value]) => {
    if (typeof value !== 'string') return [];
    return `${field}:${toText(field === 'id' ? blockOf(value) : value, limits.fieldLength)}`;
  });
}

/** The terms that find an event's record. They only narrow a search down, which then looks at each message. */
export function termsOf(event: Event): Set<string> {
  switch (event.kind) {
    case 'verdict':
      return new Set(criteriaOf(event).flatMap(termsFor));
    case 'action': {
      const { action, member, actingMember, channel, outcome } = event;
      return new Set([{ action, member, channel, outcome }, { member: actingMember }].flatMap(termsFor));
    }
    default:
      return new Set(termsFor({ status: event.kind, id: 'id' in event ? event.id : undefined }));
  }
}

function criteriaOf({ status, sender, stream, number, count, headers }: VerdictEvent): Criteria[] {
  const criteria: Criteria[] = [{ status, sender }];
  for (let first = number - (number % idsPerTerm); first < number + count; first += idsPerTerm) {
    criteria.push({ id: `${stream}.${first}` });
  }
  for (const header of headers) {
    if (typeof header !== 'number')
      criteria.push({ id: header.id, type: header.type, correlationId: header.correlationId });
  }
  return criteria;
}

function blockOf(id: string): string {
  return id.replace(/(?<=\.)\d+$/, (number) => String(Math.floor(Number(number) / idsPerTerm)));
}
