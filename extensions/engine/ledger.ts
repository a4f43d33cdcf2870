/** One key of an enabled extension's state. */
export interface Slot {
  enabledId: number;
  key: string;
}

export interface Value extends Slot {
  /** Null for a key that has no value. */
  json: string | null;
  wakeAt: number | null;
}

/** Version 0 is that of a key without a value. */
export type Stored = Value & { version: number };

const idOf = ({ enabledId, key }: Slot): string => `${enabledId} ${key}`;

/**
 * What one pass has read and written of extensions' state. Steps cannot wait, so a key that has not been loaded
 * is guessed to have no value; a pass that guessed wrong is made again.
 */
export class Ledger {
  private readonly known = new Map<string, Stored>();
  private reads = new Map<string, Stored>();
  private writes = new Map<string, Value>();

  get read(): Stored[] {
    return [...this.reads.values()];
  }

  get written(): Value[] {
    return [...this.writes.values()];
  }

  get guessed(): Slot[] {
    return this.read.filter((slot) => !this.known.has(idOf(slot)));
  }

  /** As PostgreSQL has it, as far as is known. */
  private stored(slot: Slot): Stored {
    return this.known.get(idOf(slot)) ?? absent(slot);
  }

  get(slot: Slot): Value {
    const id = idOf(slot);
    const stored = this.reads.get(id) ?? this.stored(slot);
    this.reads.set(id, stored);
    return this.writes.get(id) ?? stored;
  }

  set(value: Value): void {
    this.get(value);
    this.writes.set(idOf(value), value);
  }

  /** Takes in what is stored for the slots, and returns whether that is what the pass has read. */
  learn(slots: Slot[], found: Stored[]): boolean {
    for (const stored of [...slots.map(absent), ...found]) this.known.set(idOf(stored), stored);
    return slots.every((slot) => this.reads.get(idOf(slot))?.version === this.known.get(idOf(slot))?.version);
  }

  beginPass(): void {
    this.reads = new Map();
    this.writes = new Map();
  }
}

function absent({ enabledId, key }: Slot): Stored {
  return { enabledId, key, json: null, wakeAt: null, version: 0 };
}
