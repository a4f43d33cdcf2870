import type { Producer } from '../../producer.js';
import type { Sent } from '../../protocol/api/messages.js';
import { checkHeader, type Header } from '../../protocol/header.js';
import type { Sending } from '../../sending.js';
import { bodyOf, optionsOf, type Row } from './rows.js';

export type Result = Sent | Error;

/** The gateway may have to look up each reply's request, and a long batch would outlast the relay's patience. */
const repliesPerBatch = 64;

/** Sends rows under their numbers, which costs the gateway one record for a run of them. */
export function sendNumbered(producer: Producer, rows: Row[]): Promise<Result[]> {
  let replies = 0;
  let previous: { row: Row; header: Header } | undefined;
  const headerOf = (row: Row): Header => {
    if (!previous || !isDescribedAlike(row, previous.row))
      previous = { row, header: checkHeader(optionsOf(row)) };
    return previous.header;
  };
  return collect(rows, (row, conclude) => {
    const body = bodyOf(row);
    const header = headerOf(row);
    producer.skipTo(row.number);
    producer.add(header, body, body.length, { resolve: conclude, reject: conclude });
    if (header.reply && ++replies % repliesPerBatch === 0) producer.seal();
  });
}

/** Sends rows with a key each. A message that is signed or encrypted anew gets a new number, so numbers will not do. */
export function sendKeyed(
  sending: Sending,
  channel: string,
  rows: Row[],
  mustEncrypt: boolean,
): Promise<Result[]> {
  return collect(rows, (row, conclude) => {
    const body = bodyOf(row);
    const options = optionsOf(row);
    sending
      .send(channel, body, mustEncrypt ? { ...options, encrypt: true } : options)
      .then(conclude, conclude);
  });
}

function collect(
  rows: Row[],
  send: (row: Row, conclude: (result: Result) => void) => void,
): Promise<Result[]> {
  return new Promise((resolve) => {
    const results = new Array<Result>(rows.length);
    let awaited = rows.length;
    if (awaited === 0) resolve(results);
    rows.forEach((row, index) => {
      const conclude = (result: Result): void => {
        results[index] = result;
        if (--awaited === 0) resolve(results);
      };
      try {
        send(row, conclude);
      } catch (error) {
        conclude(error as Error);
      }
    });
  });
}

function isDescribedAlike(row: Row, other: Row): boolean {
  return (
    row.description === other.description &&
    row.token === other.token &&
    (row.body === null) === (other.body === null)
  );
}
