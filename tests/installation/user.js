import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

/** Settings that lead back to the caller's home, caches, servers or checkout. */
const personalSetting = /^(npm_|XDG_|QUAYSIDE_|TEST_|GIT_(?!SSL)|MAMBA_ROOT|CONDA_PKGS|NODE_PATH|INIT_CWD)/;

/** An ordinary user with an empty home: no RabbitMQ in its cache, and nothing in npm's. */
export class User {
  home = mkdtempSync(join(tmpdir(), 'quayside-installation-'));
  #running = new Set();

  /** If this process is root's, it becomes `nobody` for good. */
  constructor() {
    if (process.getuid() !== 0) return;
    const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
    chownSync(this.home, uid, gid);
    process.chdir(this.home);
    process.setgroups([]);
    process.setgid(gid);
    process.setuid(uid);
  }

  /** A shell in a folder of the home, with the given Node.js and its npm first on PATH. */
  shell(name, node = process.execPath) {
    const folder = join(this.home, name);
    mkdirSync(folder, { recursive: true });
    const path = process.env.PATH.split(delimiter).filter((entry) => !entry.includes('node_modules'));
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([key]) => !personalSetting.test(key))),
      HOME: this.home,
      PATH: [dirname(node), ...path].join(delimiter),
      npm_config_prefer_offline: 'true',
      npm_config_audit: 'false',
      npm_config_update_notifier: 'false',
    };
    const start = (command, settings) => this.#start(command, { cwd: folder, env: { ...env, ...settings } });
    return { folder, start, run: (command, settings) => start(command, settings).ended };
  }

  #start(command, options) {
    const child = spawn('sh', ['-c', command], {
      ...options,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => (output += text));
    }
    const job = {
      ended: once(child, 'close').then(([code, signal]) => {
        this.#running.delete(job);
        if (code !== 0 && signal !== 'SIGINT')
          throw new Error(`${command} ended with ${code ?? signal}:\n${output}`);
        return output;
      }),
      /** Resolves to all that it has printed, once that includes the words. */
      printed: (words) =>
        new Promise((resolve, reject) => {
          child.stdout.on('data', () => output.includes(words) && resolve(output));
          job.ended.then(() => reject(new Error(`${command} never printed "${words}":\n${output}`)), reject);
        }),
      /** As Ctrl-C does. */
      interrupt: () => {
        if (this.#running.has(job)) process.kill(-child.pid, 'SIGINT');
        return job.ended;
      },
    };
    this.#running.add(job);
    return job;
  }

  async leave() {
    await Promise.allSettled([...this.#running].map(async (job) => job.interrupt()));
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}
