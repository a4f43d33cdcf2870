// Packs the built SDK as a package of its own. Arguments go to `npm pack`.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const root = new URL('..', import.meta.url);
const gateway = JSON.parse(readFileSync(new URL('package.json', root), 'utf8'));

/** The SDK's declarations refer to those of ws and, through them, of Node.js. */
const dependencies = ['@opentelemetry/api', '@types/ws', 'jose', 'typebox', 'undici', 'ws'];
/** The SDK loads none of these: it is handed the application's own pool or data source. */
const optionalPeers = { pg: '^8', typeorm: '^1' };

const entry = (folder) => ({ types: `./${folder}/index.d.ts`, default: `./${folder}/index.js` });
const table = (names, valueOf) => Object.fromEntries(names.map((name) => [name, valueOf(name)]));

const manifest = {
  name: 'quayside-sdk',
  version: gateway.version,
  description: 'The client of the Quayside message gateway',
  type: 'module',
  engines: gateway.engines,
  exports: { '.': entry('dist'), './postgres': entry('dist/postgres'), './package.json': './package.json' },
  dependencies: table(dependencies, (name) => gateway.dependencies[name]),
  peerDependencies: optionalPeers,
  peerDependenciesMeta: table(Object.keys(optionalPeers), () => ({ optional: true })),
};

const folder = mkdtempSync(join(tmpdir(), 'quayside-sdk-'));
try {
  cpSync(new URL('dist/sdk', root), join(folder, 'dist'), { recursive: true });
  cpSync(new URL('sdk/README.md', root), join(folder, 'README.md'));
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify(manifest, undefined, 2)}\n`);
  const { status } = spawnSync('npm', ['pack', folder, ...process.argv.slice(2)], { stdio: 'inherit' });
  process.exitCode = status ?? 1;
} finally {
  rmSync(folder, { recursive: true });
}
