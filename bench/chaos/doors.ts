import { setTimeout as delay } from 'node:timers/promises';
import { connect, QuaysideError, type Sent } from '../../sdk/index.js';
import { mailboxOwner, type SenderRole, targetOf, unwanted } from './cast.js';
import type { Send } from './checker/history.js';
import { HttpClient, isWorthRepeating } from './http-client.js';

interface Outgoing {
  body: Buffer;
  type: string;
  correlationId?: string;
  idempotencyKey?: string;
}

export type Outcome = Pick<Send, 'status' | 'id' | 'sequence'>;

export interface SendingDoor {
  /** How many sends may await their answer, and still keep their order. */
  window: number;
  /** Outlasts any fault. Rejects only on an answer that no sender should get. */
  send(message: Outgoing): Promise<Outcome>;
}

export async function openSdkDoor(url: string, token: string, { channel }: SenderRole): Promise<SendingDoor> {
  const gateway = await connect({ url, token, timeoutMs: 3_600_000 });
  const target = targetOf(channel);
  return {
    window: 20_000,
    send: ({ body, ...options }) =>
      gateway.send(target, body, options).catch((error: unknown) => {
        if (error instanceof QuaysideError && isOwnersRejection(options.type, error.details))
          return { status: 'refused' };
        throw error;
      }),
  };
}

export function openHttpDoor(url: string, token: string, { channel }: SenderRole): SendingDoor {
  const client = new HttpClient(url, token, 3000);
  const member = mailboxOwner(channel);
  const path = member === undefined ? `/v1/channels/${channel}/messages` : `/v1/members/${member}/messages`;
  return {
    window: 1,
    async send({ body, type, correlationId, idempotencyKey = '' }) {
      const headers = {
        'idempotency-key': idempotencyKey,
        'quayside-type': type,
        ...(correlationId && { 'quayside-correlation-id': correlationId }),
      };
      for (let isRepeat = false; ; isRepeat = true) {
        const answer = await client.call('POST', path, body, headers);
        if (answer.status === 201 || answer.status === 202) return answer.body as Sent;
        // An earlier attempt may have got through while the sender still had the right.
        if (answer.status === 403) return { status: isRepeat ? 'unknown' : 'refused' };
        if (answer.status === 422 && isOwnersRejection(type, answer.body as object)) {
          return { status: 'refused' };
        }
        if (!isWorthRepeating(answer)) throw new Error(JSON.stringify(answer));
        await delay(200);
      }
    },
  };
}

/** A resend gets this answer if the owner has decided since the first attempt. */
function isOwnersRejection(type: string, { rejectedBy }: { rejectedBy?: string }): boolean {
  return type === unwanted && rejectedBy === 'moderation';
}
