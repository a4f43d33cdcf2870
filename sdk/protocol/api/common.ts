/*
 * The schemas in this folder check requests, generate the OpenAPI document and give the SDK its types.
 * The SDK imports only their types.
 */
import Type, { type TObject, type TProperties, type TSchema } from 'typebox';
import { limits } from '../limits.js';

export const Name = Type.String({ format: 'name', minLength: 1, maxLength: limits.nameLength });
export const Text = Type.String({ format: 'text', maxLength: limits.reasonLength });
export const Identifier = Type.String({ format: 'text', minLength: 1, maxLength: limits.fieldLength });
export const Time = Type.String({ format: 'date-time' });
export const Count = Type.Integer({ minimum: 0 });

/** An object in a request: an unknown field is most likely a misspelt one, so it is refused. */
export function Input<Properties extends TProperties>(properties: Properties): TObject<Properties> {
  return Type.Object(properties, { additionalProperties: false });
}

export function Nullable<Schema extends TSchema>(schema: Schema): Type.TUnion<[Schema, Type.TNull]> {
  return Type.Union([schema, Type.Null()]);
}

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

export function PageOf<Item extends TSchema>(item: Item): Type.TUnsafe<Page<Type.Static<Item>>> {
  const next = Nullable(Type.String({ description: 'Pass it as `after` to get the next page' }));
  return Type.Unsafe(Type.Object({ items: Type.Array(item), next }));
}

export const paging = {
  after: Type.Optional(Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER })),
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000, description: '100 unless given' })),
};

export const Paging = Input(paging);
export type Paging = Type.Static<typeof Paging>;

export const Force = Input({
  force: Type.Optional(Type.Boolean({ description: 'Go ahead even if undelivered messages are discarded' })),
});

export const Reason = Input({ reason: Type.Optional(Text) });

export const ProblemDocument = Type.Object({
  type: Type.String(),
  title: Type.String(),
  status: Type.Integer(),
  code: Type.String(),
  detail: Type.String(),
  errors: Type.Optional(
    Type.Array(Type.Object({ field: Type.Optional(Type.String()), message: Type.String() })),
  ),
  rejectedBy: Type.Optional(Type.String()),
  id: Type.Optional(Type.String()),
  count: Type.Optional(Count),
  burst: Type.Optional(Count),
  receipts: Type.Optional(Type.Array(Type.String())),
  retryAfterMs: Type.Optional(Count),
});
