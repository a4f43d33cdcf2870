import { InvalidArgumentError, Option } from 'commander';

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    const range = most === Number.MAX_SAFE_INTEGER ? `, ${least} or more` : ` from ${least} to ${most}`;
    throw new InvalidArgumentError(`It must be a number${range}.`);
  };
}

const secondsPer: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600, d: 86_400 };

/** In seconds. */
export function duration(value: string): number {
  const [, amount, unit = ''] = /^(\d{1,10})([smhd]?)$/.exec(value) ?? [];
  if (amount === undefined)
    throw new InvalidArgumentError('It must be a duration such as 30s, 15m, 2h or 7d.');
  return Number(amount) * (secondsPer[unit] ?? 1);
}

/** A time, or a duration that is counted back from now. A date alone means its start in UTC. */
function pastTime(value: string): string {
  if (/^\d{1,6}[smhd]$/.test(value)) return new Date(Date.now() - duration(value) * 1000).toISOString();
  if (/^\d{4}-\d\d-\d\d/.test(value)) return value.length === 10 ? `${value}T00:00:00Z` : value;
  throw new InvalidArgumentError(
    'It must be a time such as 2027-03-01T09:00:00Z, a date, or an age such as 2h.',
  );
}

/** For an option that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Collects each NAME=VALUE. */
export function pairs(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, given = ''] = /^([^=]+)=(.*)$/s.exec(value) ?? [];
  if (name === undefined) throw new InvalidArgumentError('It must be NAME=VALUE.');
  return { ...earlier, [name]: given };
}

/** The word `none` stands for null, which removes a limit. Commander would turn null itself into an empty string. */
export function limit(value: string): number | 'none' {
  return value === 'none' ? value : wholeNumber(0)(value);
}

export function nullIfNone<Value>(value: Value | 'none'): Value | null {
  return value === 'none' ? null : value;
}

export function choice(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices);
}

export const force = new Option('--force', 'go ahead even if undelivered messages are discarded');
export const since = new Option('--since <time>', 'from this time, date or age, such as 2h').argParser(
  pastTime,
);
export const until = new Option('--until <time>', 'before this time, date or age').argParser(pastTime);
