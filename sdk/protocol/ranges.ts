/** Whole numbers from first to last, both included. */
export type Range = readonly [first: number, last: number];

/** A set of whole numbers, kept as ordered ranges that neither touch nor overlap. */
export class RangeSet {
  private readonly ranges: Range[] = [];

  constructor(ranges: readonly Range[] = []) {
    for (const range of ranges) this.add(range);
  }

  /** The end of the unbroken run from 0, for sets that are started with one. */
  get through(): number {
    const lowest = this.ranges[0];
    return lowest?.[0] === 0 ? lowest[1] : 0;
  }

  get isEmpty(): boolean {
    return this.ranges.length === 0;
  }

  add([first, last]: Range): void {
    if (first > last) return;
    const start = this.firstReaching(first - 1);
    let end = start;
    for (let range = this.ranges[end]; range && range[0] <= last + 1; range = this.ranges[++end]) {
      first = Math.min(first, range[0]);
      last = Math.max(last, range[1]);
    }
    this.ranges.splice(start, end - start, [first, last]);
  }

  has(value: number): boolean {
    const range = this.ranges[this.firstReaching(value)];
    return range !== undefined && range[0] <= value;
  }

  firstMissingFrom(value: number): number {
    const range = this.ranges[this.firstReaching(value)];
    return range && range[0] <= value ? range[1] + 1 : value;
  }

  /** The parts of a range that are not in the set. */
  missing([first, last]: Range): Range[] {
    const gaps: Range[] = [];
    for (let index = this.firstReaching(first); first <= last; index++) {
      const [start, end] = this.ranges[index] ?? [Infinity, Infinity];
      if (start > first) gaps.push([first, Math.min(last, start - 1)]);
      first = end + 1;
    }
    return gaps;
  }

  toJSON(): Range[] {
    return [...this.ranges];
  }

  private firstReaching(value: number): number {
    let low = 0;
    let high = this.ranges.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.ranges[middle]?.[1] ?? Infinity) < value) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export function* valuesIn(ranges: readonly Range[]): Generator<number> {
  for (const [first, last] of ranges) {
    for (let value = first; value <= last; value++) yield value;
  }
}
