import { beforeAll, describe, expect, test } from '@jest/globals';
import { type Answer, basic, type CallOptions, type HttpClient } from './client.js';
import { faultsFor, type Operation, operationsOf, queryFaultsFor, validFor } from './faults.js';
import { useScene } from './scene.js';

const scene = useScene();
let operations: Operation[];

beforeAll(async () => {
  operations = operationsOf((await scene.stranger.call('GET', '/openapi.json')).json);
});

const bodyOf = (operation: Operation) => operation.requestBody?.content['application/json']?.schema;
const parametersIn = (operation: Operation, place: string) =>
  operation.parameters.filter((parameter) => parameter.in === place);

interface Attempt extends CallOptions {
  params?: Record<string, string>;
  query?: string;
  client?: HttpClient;
}

/** Calls an operation with what the attempt gives, and with valid input for the rest. */
function call(operation: Operation, { params, query, client = scene.admin, ...options }: Attempt) {
  const values = {
    channel: 'news',
    name: 'reader',
    member: 'reader',
    id: '1',
    index: '0',
    version: '1',
    ...params,
  };
  const path = operation.path.replace(/\{(\w+)\}/g, (_match, name) => values[name]);
  const schema = bodyOf(operation);
  const json = schema && validFor(schema);
  const required = parametersIn(operation, 'query')
    .filter(({ name, required }) => required && !query?.startsWith(`${name}=`))
    .map(({ name, schema }) => `${name}=${validFor(schema)}`);
  const search = [query ?? [], required].flat().join('&');
  return client.call(operation.method, search ? `${path}?${search}` : path, { json, ...options });
}

type Check = [attempt: Attempt, isRight: (answer: Answer) => boolean];

/** Reports all wrong answers together. */
async function expectOfEveryRoute(checksFor: (operation: Operation) => Check[]) {
  const wrong: string[] = [];
  let count = 0;
  for (const operation of operations) {
    for (const [attempt, isRight] of checksFor(operation)) {
      const answer = await call(operation, attempt);
      count++;
      if (isRight(answer)) continue;
      const input = JSON.stringify({ ...attempt, client: undefined }).slice(0, 100);
      wrong.push(`${operation.operationId} ${input}: ${answer.status} ${answer.json?.detail}`);
    }
  }
  expect(wrong).toEqual([]);
  expect(count).toBeGreaterThan(0);
}

function isProblem({ status, headers, json }: Answer, statuses: number[]) {
  const isDocument = headers['content-type']?.startsWith('application/problem+json');
  return Boolean(isDocument && statuses.includes(status) && json.status === status && json.detail);
}

const names =
  (...fields: string[]) =>
  (answer: Answer) =>
    isProblem(answer, [400]) && fields.includes(answer.json.errors[0].field) && answer.json.errors[0].message;

describe('every route of the OpenAPI document', () => {
  test('names the field that is missing, unknown, of the wrong type, out of range or not storable', () =>
    expectOfEveryRoute((operation) => {
      const schema = bodyOf(operation);
      return schema ? faultsFor(schema).map(({ field, value }) => [{ json: value }, names(field)]) : [];
    }));

  test('refuses a body that is not JSON, not UTF-8, or nested very deeply', () => {
    const deep = '['.repeat(200_000) + ']'.repeat(200_000);
    const bodies = ['{', '{"a":1,}', 'a=1&b=2', '{}{}', '\0', '1e999', Buffer.from('"\xe9"', 'latin1'), deep];
    return expectOfEveryRoute((operation) =>
      bodyOf(operation) ? bodies.map((body) => [{ body }, names('body')]) : [],
    );
  });

  test('names a query parameter that is faulty, repeated or unknown', () =>
    expectOfEveryRoute((operation) => [
      [{ query: 'surprise=1' }, names('surprise')],
      [{ query: '__proto__=1' }, names('__proto__')],
      ...parametersIn(operation, 'query').flatMap(({ name, schema }) => {
        const repeated = `${validFor(schema)}&${name}=${validFor(schema)}`;
        const values = [...queryFaultsFor(schema), repeated];
        return values.map((value): Check => [{ query: `${name}=${value}` }, names(name)]);
      }),
    ]));

  test('takes a cursor far beyond the end of a list for no fault of its own', () =>
    expectOfEveryRoute((operation) => {
      if (!operation.parameters.some(({ name }) => name === 'after')) return [];
      // This list runs backwards, so such a cursor lies before its start.
      const isBackwards = operation.operationId === 'findMessages';
      const isRight = (answer: Answer) =>
        (isBackwards ? answer.status === 200 : answer.json.items?.length === 0) ||
        names('after')(answer) ||
        isProblem(answer, [403, 404]);
      return [2 ** 31, Number.MAX_SAFE_INTEGER].map((after) => [{ query: `after=${after}` }, isRight]);
    }));

  test('refuses NUL, surrogates, bad percent-encoding and excess in the path', () =>
    expectOfEveryRoute((operation) =>
      parametersIn(operation, 'path').flatMap(({ name }) =>
        ['a%00', '%ED%A0%80', '%FF', '%', '%zz', 'x'.repeat(257)].map((value): Check => [
          { params: { [name]: value } },
          names(name, 'path'),
        ]),
      ),
    ));

  test('finds nothing under odd names and huge numbers', () => {
    const stream = 'A'.repeat(22);
    const numbers = ['-1', '1e3', '4294967296', '9'.repeat(30), `${stream}.${'9'.repeat(15)}`];
    const values = [
      ...numbers,
      '__proto__',
      "'%22%5C%25",
      '%2F..%2F',
      '%E2%80%8B',
      `${stream}.k${'A'.repeat(11)}`,
    ];
    return expectOfEveryRoute((operation) => {
      // These calls carry no envelope, which a SOAP route notices before it looks for anything.
      const isSoap = 'application/soap+xml' in (operation.requestBody?.content ?? {});
      const isRefused = (answer: Answer) => isProblem(answer, isSoap ? [400, 415] : [400, 403, 404]);
      return parametersIn(operation, 'path').flatMap(({ name }) =>
        [scene.admin, scene.sender].flatMap((client) =>
          values.map((value): Check => [{ client, params: { [name]: value } }, isRefused]),
        ),
      );
    });
  });

  test('asks for credentials when they are missing or wrong', () => {
    const isChallenge = (answer: Answer) => isProblem(answer, [401]) && 'www-authenticate' in answer.headers;
    const credentials = ['Bearer', 'Bearer wrong', `Bearer ${'\xff'.repeat(9000)}`, 'Digest x', ''];
    return expectOfEveryRoute(({ security, operationId }) => {
      if (security.length === 0) return [];
      // Wrong passwords are throttled after a hundred, so only some routes get one.
      const given = operationId.startsWith('list')
        ? [...credentials, basic(operationId, 'a\0b')]
        : credentials;
      const attempts = [
        { client: scene.stranger },
        ...given.map((text) => ({ headers: { authorization: text } })),
      ];
      return attempts.map((attempt) => [attempt, isChallenge]);
    });
  });

  test('refuses an ordinary member where it is for administrators', () =>
    expectOfEveryRoute(({ description }) =>
      description?.includes('administrators')
        ? [[{ client: scene.sender }, (answer) => isProblem(answer, [403])]]
        : [],
    ));

  test('says which methods it takes', async () => {
    for (const operation of operations) {
      const answer = await call({ ...operation, method: 'PATCH' }, {});
      expect([operation.path, answer.status, answer.json.code]).toEqual([
        operation.path,
        405,
        'method_not_allowed',
      ]);
      expect(answer.headers.allow).toContain(operation.method);
    }
  });
});
