import Type from 'typebox';
import { Identifier } from './common.js';

export function Cel(description: string): Type.TString {
  return Type.String({ format: 'text', minLength: 1, maxLength: 1000, description });
}

export const Namespaces = Type.Record(Type.String(), Identifier, {
  propertyNames: Identifier,
  maxProperties: 32,
  description: 'The URI of each prefix that XPath expressions use',
});
