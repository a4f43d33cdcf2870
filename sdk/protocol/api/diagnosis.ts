import Type, { type Static } from 'typebox';

export const Finding = Type.Object({
  check: Type.String(),
  status: Type.Enum(['ok', 'warning', 'problem']),
  detail: Type.String(),
  particulars: Type.Array(Type.String(), { description: 'The subscriptions concerned, or the worst 100' }),
});
export type Finding = Static<typeof Finding>;

export const Diagnosis = Type.Object({ findings: Type.Array(Finding) });
export type Diagnosis = Static<typeof Diagnosis>;
