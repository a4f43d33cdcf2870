const numbers = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

export function number(value: number): string {
  return numbers.format(value);
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

const timeUnits = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

export function duration(seconds: number): string {
  const [unit, length] = timeUnits.find(([, length]) => seconds >= length) ?? ['second', 1];
  return counted(Math.round((10 * seconds) / length) / 10, unit);
}

/** In whole units, as a time that is still growing. */
export function age(since: string, now = Date.now()): string {
  const seconds = Math.max(0, (now - Date.parse(since)) / 1000);
  const [, length] = timeUnits.find(([, length]) => seconds >= length) ?? ['second', 1];
  return duration(seconds - (seconds % length));
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return power === 0
    ? counted(bytes, 'byte')
    : `${number(bytes / 1024 ** power)} ${'KMGT'.charAt(power - 1)}iB`;
}

/** `correlationId` becomes "Correlation id". */
export function labelOf(key: string): string {
  const words = key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return sentence(words.replace(/\b(url|soap|ca)\b/g, (initials) => initials.toUpperCase()));
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
