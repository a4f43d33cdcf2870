import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, test } from '@jest/globals';
import { portChooser } from '../../cli/launcher/ports.js';
import { readSettings } from '../../platform/settings.js';
import { freshEnvironment, useSystem } from '../support/system.js';

const system = useSystem();

/** Runs the built command, which must fail; returns what it said. */
async function failureOf(env: NodeJS.ProcessEnv) {
  const child = spawn(process.execPath, ['dist/cli/main.js', 'serve'], { env, timeout: 20_000 });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  expect(await once(child, 'close')).toEqual([1, null]);
  expect(output).toMatch(/^quayside: /);
  expect(output).not.toMatch(/^\s+at /m);
  expect(output).not.toContain(new URL(system.environment.QUAYSIDE_DATABASE_URL).password);
  return output;
}

function withDatabase(change: Partial<URL>) {
  const url = Object.assign(new URL(system.environment.QUAYSIDE_DATABASE_URL), change);
  return { ...system.environment, QUAYSIDE_DATABASE_URL: url.href };
}

describe('quayside serve ends with exit code 1 and the cause', () => {
  test('when settings are missing, naming them all', async () => {
    expect(await failureOf({})).toMatch(
      /AMQP_URL is not set.*DATABASE_URL is not set.*SECRET_KEY is not set/s,
    );
  });

  test("when a new database lacks the administrator's password", async () => {
    const settings = { ...(await freshEnvironment()), QUAYSIDE_ADMIN_PASSWORD: '' };
    expect(await failureOf(settings)).toContain('QUAYSIDE_ADMIN_PASSWORD is not set');
  });

  test('when the database cannot be reached', async () => {
    const settings = withDatabase({ hostname: 'localhost', port: String(await portChooser()()) });
    expect(await failureOf(settings)).toMatch(/QUAYSIDE_DATABASE_URL.*ECONNREFUSED/);
  });

  test('when the database does not exist', async () => {
    expect(await failureOf(withDatabase({ pathname: 'absent' }))).toMatch(/QUAYSIDE_DATABASE_URL.*"absent"/);
  });

  test('when the port is in use', async () => {
    const settings = { ...system.environment, QUAYSIDE_PORT: new URL(system.url).port };
    expect(await failureOf(settings)).toMatch(/QUAYSIDE_PORT.*already in use/);
  });

  test('when the database is newer than it knows', async () => {
    await system.query("INSERT INTO migrations (timestamp, name) VALUES (4102444800000, 'FromTheFuture')");
    expect(await failureOf(system.environment)).toMatch(/newer than this gateway.*FromTheFuture/);
  });
});

describe('a setting', () => {
  test.each([
    ['QUAYSIDE_AMQP_URL', 'amqp://one,two'],
    ['QUAYSIDE_DATABASE_URL', 'jdbc:postgresql://db/quayside'],
    ['QUAYSIDE_HOST', 'http://localhost'],
    ['QUAYSIDE_PORT', '65536'],
    ['QUAYSIDE_PORT', 'tcp://10.0.0.1:8080'],
    ['QUAYSIDE_ADVERTISED_URL', 'gateway:8080'],
    ['QUAYSIDE_ADMIN_PASSWORD', 'too short'],
    ['QUAYSIDE_ADMIN_PASSWORD', 'from a Windows file\r'],
    ['QUAYSIDE_SECRET_KEY', 'x'.repeat(31)],
    ['QUAYSIDE_TRUSTED_PROXIES', '10.0.0.0/8, proxy.example'],
    ['QUAYSIDE_LOG_LEVEL', 'verbose'],
  ])('such as %s=%j is refused by name, and not quoted', (name, value) => {
    const read = () => readSettings({ ...system.environment, [name]: value });
    expect(read).toThrow(new RegExp(`^${name} must [^\\n]+$`));
    expect(read).not.toThrow(value.trim());
  });

  test('that is absent or empty has its default, and a list may have spaces', () => {
    const given = { QUAYSIDE_PORT: '', QUAYSIDE_TRUSTED_PROXIES: '10.0.0.0/8, ::1, loopback' };
    expect(readSettings({ ...system.environment, ...given })).toMatchObject({
      host: '127.0.0.1',
      port: 8080,
      trustedProxies: ['10.0.0.0/8', '::1', 'loopback'],
    });
  });
});
