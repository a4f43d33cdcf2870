import { STATUS_CODES } from 'node:http';
import type { TObject } from 'typebox';
import { ProblemDocument } from '../../sdk/protocol/api/common.js';
import { parameterNames, type Route } from './route.js';

const problem = {
  description: 'An RFC 9457 problem document',
  content: { 'application/problem+json': { schema: { $ref: '#/components/schemas/Problem' } } },
};

export function describeApi(routes: Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method] = describeOperation(route);
  return {
    openapi: '3.1.0',
    info: { title: 'Quayside', version: '1' },
    paths,
    components: {
      schemas: { Problem: ProblemDocument },
      securitySchemes: {
        token: {
          type: 'http',
          scheme: 'bearer',
          description: "A session's token, an API key or an OIDC token",
        },
        password: {
          type: 'http',
          scheme: 'basic',
          description: "A member's name, and its password or an API key",
        },
        certificate: { type: 'mutualTLS' },
      },
    },
  };
}

function describeOperation(route: Route): object {
  const content = route.body ? { 'application/json': { schema: route.body } } : route.raw?.content;
  return {
    operationId: route.operationId,
    summary: route.summary,
    ...(route.access === 'administrator' && {
      description: `For administrators ${route.method === 'get' ? 'and auditors' : 'only'}.`,
    }),
    security: route.access === 'anyone' ? [] : [{ token: [] }, { password: [] }, { certificate: [] }],
    parameters: [
      ...parameterNames(route.path).map((name) => ({
        name,
        in: 'path',
        required: true,
        schema: { type: 'string' },
      })),
      ...describeQuery(route.query),
      ...Object.entries(route.raw?.headers ?? {}).map(([name, description]) => {
        return { name, in: 'header', description, schema: { type: 'string' } };
      }),
    ],
    requestBody: content && {
      content,
      required: hasRequiredField(route.body),
      description: route.bodyLimit && `At most ${route.bodyLimit} bytes`,
    },
    responses: { ...describeResponses(route), default: problem },
  };
}

/** No body counts as an empty object, or as an empty message. */
function hasRequiredField(body: { required?: string[] } | undefined): boolean {
  return Boolean(body?.required?.length);
}

function describeQuery(query: TObject | undefined): object[] {
  const required: readonly string[] = query?.required ?? [];
  return Object.entries(query?.properties ?? {}).map(([name, schema]) => {
    return { name, in: 'query', required: required.includes(name), schema };
  });
}

function describeResponses({ responses, otherType }: Route): Record<string, object> {
  const entries = Object.entries(responses).map(([status, schema]): [string, object] => {
    const other = otherType === undefined ? {} : { [otherType]: {} };
    const content = schema === 'bytes' ? { '*/*': {} } : { 'application/json': { schema }, ...other };
    return [status, { description: STATUS_CODES[status], ...(schema !== 'nothing' && { content }) }];
  });
  return Object.fromEntries(entries);
}
