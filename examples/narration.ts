export function heading(title: string): void {
  console.log(`\n${title}`);
}

export function say(who: string, step: string): void {
  console.log(`  ${who.padEnd(14)} ${step}`);
}
