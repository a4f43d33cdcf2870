import { expect } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import type { CallOptions, HttpClient } from './client.js';
import { operationsOf } from './faults.js';
import type { useScene } from './scene.js';

export const formats = { name: true, text: true } as const;

/** One part of the tour of all operations. It makes its own channels, and leaves `news` alone. */
export type Tour = Awaited<ReturnType<typeof documentedClient>> & { scene: ReturnType<typeof useScene> };

/** So that a field which the document leaves out is found too. */
function closed(schema: object) {
  return JSON.parse(JSON.stringify(schema), (_key, value) =>
    value?.type === 'object' && Object.keys(value.properties ?? {}).length > 0
      ? { ...value, additionalProperties: false }
      : value,
  );
}

/** Calls operations by their id, as a generated client would, and checks each answer against the document. */
export async function documentedClient(document) {
  const operations = operationsOf(document);
  const uncalled = new Set(operations.map(({ operationId }) => operationId));
  const ajv = addFormats(new Ajv2020({ formats }));
  const params: Record<string, string> = { channel: 'tour', name: 'guest', member: 'reader', index: '0' };

  async function call(
    client: HttpClient,
    id: string,
    json?: object,
    { query, ...options }: CallOptions & { query?: string } = {},
    status?: number,
  ) {
    const { method, path, responses } = operations.find(({ operationId }) => operationId === id)!;
    const answer = await client.call(
      method,
      path.replace(/\{(\w+)\}/g, (_, name) => params[name]) + (query ? `?${query}` : ''),
      { json, ...options },
    );
    const declared = status ? [status] : Object.keys(responses).map(Number);
    if (!declared.includes(answer.status))
      throw new Error(`${id} answered ${answer.status}: ${answer.bytes}`);
    const content = responses[answer.status]?.content;
    const schema = status ? document.components.schemas.Problem : content?.['application/json']?.schema;
    if (schema) ajv.validate(closed(schema), answer.json);
    expect([id, schema ? ajv.errors : null]).toEqual([id, null]);
    expect(answer.bytes.length > 0).toBe(Boolean(schema ?? content));
    uncalled.delete(id);
    return answer.json;
  }
  return { call, params, uncalled };
}
