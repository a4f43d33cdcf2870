/* The shapes of agreement.ts, as JSON Schemas for the gateway to check. */

function object(properties: Record<string, object>): string {
  return JSON.stringify({ type: 'object', properties, required: Object.keys(properties) });
}

const caseNumber = { type: 'string', pattern: '^BL-[0-9]+$' };
const people = { type: 'integer', minimum: 1 };

export const schemas = {
  'demo-application': object({
    caseNumber,
    business: { type: 'string' },
    seats: people,
    staff: people,
    hasColdStore: { type: 'boolean' },
  }),
  'demo-opinion': object({ caseNumber, favourable: { type: 'boolean' }, finding: { type: 'string' } }),
};
