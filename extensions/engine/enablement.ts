import type { BuiltIn } from '../built-in.js';

/** How far the gateway takes an extension at its word. */
type Trust = 'built-in' | 'verified' | 'unverified';

/** An extension as it is enabled on one channel, ready to run in a chain. */
export interface Enablement {
  id: number;
  extension: BuiltIn;
  trust: Trust;
  settings: object;
  /** Where it is enabled. */
  channel: { id: number; name: string; version: number };
  owner: { id: number; name: string };
  isDisabled: boolean;
  /** The id of a channel that it may send to now, or undefined if the right has lapsed. Throws for one that it never named. */
  target(channel: string): number | undefined;
}
