/** Why an export is not accepted: it is `altered`, it is `unreadable` as one, or its signer is `untrusted`. */
export class Fault extends Error {
  constructor(
    readonly kind: 'altered' | 'unreadable' | 'untrusted',
    message: string,
  ) {
    super(message);
  }
}

export function altered(message: string): Fault {
  return new Fault('altered', message);
}

/** A record should have come before this line. */
export class Gap extends Error {
  constructor(
    readonly position: number,
    readonly line: number,
  ) {
    super();
  }
}
