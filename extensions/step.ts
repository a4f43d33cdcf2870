import type { Envelope } from '../sdk/protocol/api/messages.js';

/** One extension's JSON values. They are shared by all channels and gateways, and commit with the journal. */
export interface State {
  /** A copy of the value, or undefined if there is none. */
  get(scope: string, key: string): unknown;
  set(scope: string, key: string, value: unknown): void;
}

export type AdmittedMessage = Omit<Envelope, 'sequence' | 'attempt' | 'redelivered' | 'redriven'> & {
  body: Readonly<Uint8Array>;
};

/** Sees each new message once duplicates and rights have been checked, and before moderation. */
export interface AdmitStep {
  /** Names the step's state, and is what a rejected sender is told as `rejectedBy`. */
  extension: string;
  appliesTo(channel: string): boolean;
  /**
   * Runs again for the same message if the state turns out to have changed elsewhere, and only the run that
   * commits counts; so it must do nothing but use `state` and answer. Throwing rejects the message.
   */
  admit(message: AdmittedMessage, state: State): { reject: string } | undefined;
}
