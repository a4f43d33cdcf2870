import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export interface RunningProcess {
  pid: number;
  parent: number;
  /** Tells a process from a later one that was given the same number. */
  startedAt: string;
}

/** Zombies are left out: they hold nothing, and in a container nobody may ever collect them. */
export function listProcesses(): RunningProcess[] {
  return process.platform === 'linux' ? listFromProc() : listFromPs();
}

export function isAmong(wanted: RunningProcess, processes: RunningProcess[]): boolean {
  return processes.some(({ pid, startedAt }) => pid === wanted.pid && startedAt === wanted.startedAt);
}

/** A process and its descendants, parents first. A process group would miss PostgreSQL's backends. */
export function familyOf(root: number): RunningProcess[] {
  const processes = listProcesses();
  const family = processes.filter(({ pid }) => pid === root);
  for (const member of family) {
    family.push(...processes.filter(({ parent }) => parent === member.pid));
  }
  return family;
}

export function signalIfAlive(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

/** Slim Linux images have no ps. */
function listFromProc(): RunningProcess[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      let status: string;
      try {
        status = readFileSync(`/proc/${pid}/stat`, 'utf8');
      } catch {
        return []; // It ended after the listing.
      }
      const fields = status.slice(status.lastIndexOf(')') + 2).split(' ');
      const isZombie = fields[0] === 'Z' && Number(fields[17]) <= 1; // With threads left, it still has its ports.
      return isZombie ? [] : [{ pid: Number(pid), parent: Number(fields[1]), startedAt: fields[19] ?? '' }];
    });
}

function listFromPs(): RunningProcess[] {
  const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,state=,lstart='], { encoding: 'utf8' });
  return table
    .trim()
    .split('\n')
    .flatMap((line) => {
      const [pid, parent, state, ...start] = line.trim().split(/\s+/);
      const entry = { pid: Number(pid), parent: Number(parent), startedAt: start.join(' ') };
      return state?.startsWith('Z') ? [] : [entry];
    });
}
