import { runCommand } from './command.js';
import { cachedFolders, findConda, installFromConda, type Progress } from './conda.js';
import { executableFolders, findExecutable, type Program } from './programs.js';

/** Debian starts a service as it installs it, on every interface, unless policy-rc.d forbids that. */
const aptScript = `
set -e
policy=/usr/sbin/policy-rc.d
if [ ! -e "$policy" ]; then
  trap 'rm -f "$policy"' EXIT
  trap 'exit 1' INT TERM HUP PIPE
  printf '#!/bin/sh\\nexit 101\\n' > "$policy"
  chmod 755 "$policy"
fi
apt-get update || true
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "$1"`;

/** The program's folder, if it is on the machine or was installed by an earlier launch. */
export function find(program: Program): string | undefined {
  return program.findIn([...executableFolders(), ...cachedFolders()]);
}

/** Tries conda-forge, then Debian's package if root, and otherwise throws with the command to run. */
export async function findOrInstall(program: Program, progress: Progress): Promise<string> {
  const failures: string[] = [];
  let folder = find(program);
  for (const install of installers(program, progress)) {
    if (folder !== undefined) break;
    try {
      await install();
    } catch (error) {
      progress.signal?.throwIfAborted();
      failures.push((error as Error).message);
    }
    folder = find(program);
  }
  if (folder === undefined) throw new Error([...failures, advice(program)].join('\n\n'));
  return folder;
}

export async function findOrInstallFromConda(program: Program, progress: Progress): Promise<string> {
  const conda = findConda();
  if (conda !== undefined) await installFromConda(conda, program, progress);
  const folder = program.findIn(cachedFolders());
  if (folder === undefined)
    throw new Error(`conda-forge's ${program.name} needs micromamba, mamba or conda.`);
  return folder;
}

function installers(program: Program, progress: Progress): (() => Promise<void>)[] {
  const conda = findConda();
  const canUseApt = process.getuid?.() === 0 && findExecutable('apt-get') !== undefined;
  return [
    ...(conda === undefined ? [] : [() => installFromConda(conda, program, progress)]),
    ...(canUseApt ? [() => installFromApt(program, progress)] : []),
  ];
}

async function installFromApt({ name, packages }: Program, { report, signal }: Progress): Promise<void> {
  report?.(`Installing ${name} with apt-get (package ${packages.debian}), without starting its service.`);
  const args = ['-c', aptScript, 'apt-get', packages.debian];
  await runCommand({ file: '/bin/sh', args, orphanSignal: 'SIGTERM' }, signal);
}

function advice({ name, packages }: Program): string {
  const commands = {
    'apt-get': `sudo apt-get install ${packages.debian}`,
    dnf: `sudo dnf install ${packages.fedora}`,
    brew: `brew install ${packages.homebrew}`,
  };
  const command = Object.entries(commands).find(([tool]) => findExecutable(tool) !== undefined)?.[1];
  const byConda = 'put micromamba, mamba or conda on PATH, and it will be installed from conda-forge.';
  return command === undefined
    ? `${name} was not found. Install it, or ${byConda}`
    : `${name} was not found. Install it with\n\n  ${command}\n\nor ${byConda}`;
}
