import { createHash } from 'node:crypto';

/** A seeded generator (a Weyl sequence through MurmurHash3's mixer). Each purpose has a stream of its own. */
export class Random {
  private state: number;

  constructor(seed: number, purpose: string) {
    this.state = createHash('sha256').update(`${seed} ${purpose}`).digest().readInt32LE();
  }

  /** From 0 up to, but not including, 1. */
  fraction(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  }

  between(least: number, limit: number): number {
    return least + Math.floor(this.fraction() * (limit - least));
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    return items
      .map((item) => ({ item, place: this.fraction() }))
      .sort((first, second) => first.place - second.place)
      .map(({ item }) => item);
  }
}
