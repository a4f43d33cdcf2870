import { describe, expect, test } from '@jest/globals';
import task from '../../extensions/vertical/condition-task.js';
import { checkExpression } from '../../extensions/vertical/expression-settings.js';
import { Expression, type Purpose } from '../../platform/cel.js';

const namespaces = { i: 'urn:invoice' };
const message = {
  id: 'id-1',
  channel: 'claims',
  sender: 'portal',
  sentAt: '2030-01-31T09:00:00.000Z',
  expiresAt: null,
  type: 'claim',
  correlationId: null,
  orderingKey: null,
  headers: { region: 'north', constructor: 'x' },
  contentType: 'text/plain',
  attachments: [{ index: 0, name: 'plan.svg', contentType: 'image/svg+xml', size: 7, sha256: '' }],
  marks: { actingMember: 'clerk' },
};
const json =
  '{"seats": 40, "staff": 3, "constructor": "ACME", "rooms": [{"name": "secret"}, 5], "note": null}';
const xml =
  '<n:invoice xmlns:n="urn:invoice" id="7"><n:line>2.5</n:line><n:line>4</n:line><n:to>secret</n:to></n:invoice>';

async function evaluate(source: string, content: string | Buffer = '', purpose: Purpose = 'condition') {
  await checkExpression('when', source, purpose, namespaces);
  const body = Buffer.from(content);
  const perform = await task({ expressions: [{ source, purpose }], namespaces }, undefined);
  return (await perform({ message, size: body.length, body }))[0];
}

describe('a condition sees', () => {
  test.each([
    'message.type == "claim" && message.sender == "portal" && message.origin == "claims"',
    'message.correlationId == "" && message.priority == 0 && message.size == 0',
    'message.headers.region == "north" && !("city" in message.headers)',
    'message.headers[?"city"].orValue("none") == "none"',
    'message.sentAt.getHours("Europe/Lisbon") == 9',
    'message.attachments.exists(file, file.name.endsWith(".svg") && file.size == 7)',
    'message.marks.actingMember == "clerk" && !has(message.marks.via)',
  ])('the header: %s', async (source) => {
    expect(await evaluate(source)).toEqual({ value: true });
    expect(new Expression(source, 'condition').readsBody).toBe(false);
  });

  test.each([
    'json.seats == 40 && json.seats > 10 * json.staff && json.seats / 16 == 2.5',
    'json.constructor == "ACME" && json.rooms[0].name == "secret" && json.note == null',
    '!has(json.toilets) && json.?toilets.orValue(0) == 0 && json.staff in [1, 2, 3]',
  ])('a JSON body, whatever its label: %s', async (source) => {
    expect(await evaluate(source, json)).toEqual({ value: true });
    expect(new Expression(source, 'condition').readsBody).toBe(true);
  });

  test.each([
    'xml.text("/i:invoice/@id") == "7" && xml.number("sum(//i:line)") == 6.5',
    'xml.texts("//i:line") == ["2.5", "4"] && xml.has("//i:to") && !xml.has("//to")',
    'xml.has("child::i:line[. = \'a:b\' or . = 4]")',
  ])('an XML body, in any encoding: %s', async (source) => {
    expect(await evaluate(source, xml)).toEqual({ value: true });
    expect(await evaluate(source, Buffer.from(`\ufeff${xml}`, 'utf16le'))).toEqual({ value: true });
  });

  test('no body that it does not ask for', async () => {
    expect(await evaluate('message.type == "other" && json.seats > 1', 'junk')).toEqual({ value: false });
  });
});

test('matches has the syntax of RE2, also within a macro, and ends where backtracking would not', async () => {
  expect(await evaluate('[message.sender].all(name, name.matches("(?i)^PORT"))')).toEqual({ value: true });
  expect(await evaluate('json.matches("^(a+)+$")', `"${'a'.repeat(5000)}!"`)).toEqual({ value: false });
  expect(await evaluate('"a".matches(json)', '"(?=a)"')).toHaveProperty('error');
});

test('a key is a text or a number of bounded length', async () => {
  expect(await evaluate('json.seats', json, 'key')).toEqual({ value: '40' });
  expect(await evaluate('json.rooms', json, 'key')).toHaveProperty('error');
  expect(await evaluate('json', `"${'a'.repeat(257)}"`, 'key')).toHaveProperty('error');
});

test.each([
  ['json.toilets > 1', json, 'no such key in json.toilets'],
  ['json[json.rooms[0].name] > 1', json, 'no such key in json[json.rooms[0].name]'],
  ['int(json.rooms[0].name) > 1', json, expect.not.stringContaining('secret')],
  ['json.seats', json, 'it gives neither true nor false'],
  ['json.seats > 1', 'secret', 'the body cannot be read as JSON'],
  ['xml.has("/a")', '<!DOCTYPE a><a/>', 'the body cannot be read as XML without a DOCTYPE'],
  ['xml.text("//i:from") == ""', xml, 'nothing is at //i:from'],
  ['xml.number("//i:line") < 3', xml, 'more than one node is at //i:line'],
  ['xml.number("//i:to") < 3', xml, 'no number is at //i:to'],
  ['xml.has("nonsense(1)")', xml, expect.any(String)],
])('%s fails with a cause that does not quote the body', async (source, body, error) => {
  expect(await evaluate(source, body)).toEqual({ error });
});

test.each([
  ['message.type ==', 'at character'],
  ['mesage.type == "a"', 'Unknown variable: mesage'],
  ['message.tpye == "a"', 'tpye'],
  ['message.type > 5', 'no such overload'],
  ['message.type', 'it gives string, not bool'],
  ['message.size.matches("a")', 'int.matches(string)'],
  ['message.type.matches("(?=a)")', 'error parsing regexp'],
  [`message.type.matches("${'a{1000}'.repeat(6)}")`, 'too large'],
  ['xml.has("//a[")', '//a['],
  ['xml.has("//cbc:ID")', 'the prefix cbc is not in namespaces'],
  ['xml.content == 1', 'content'],
  [`${'('.repeat(40)}true${')'.repeat(40)}`, 'maxDepth'],
])('%s is refused when saved', async (source, cause) => {
  await expect(checkExpression('when', source, 'condition', namespaces)).rejects.toMatchObject({
    code: 'invalid_request',
    message: expect.stringContaining(cause),
  });
});
