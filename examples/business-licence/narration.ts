import type { Agency } from './agreement.js';

export function heading(title: string): void {
  console.log(`\n${title}`);
}

export function say(who: Agency | 'administrator', step: string): void {
  console.log(`  ${who.padEnd(14)} ${step}`);
}
