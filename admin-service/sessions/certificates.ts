import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { PeerCertificate, TLSSocket } from 'node:tls';
import { QuaysideError } from '../../sdk/protocol/errors.js';

/** A connection keeps its certificate, as the listener allows no renegotiation. */
const fingerprints = new WeakMap<Socket, string | undefined>();

/** The fingerprint of the client's certificate, if it showed one. Throws if that one cannot count. */
export function shownCertificate(socket: Socket, headers: IncomingHttpHeaders): string | undefined {
  const secure = socket as Partial<TLSSocket>;
  if (!fingerprints.has(socket)) {
    const shown: Partial<PeerCertificate> | undefined = secure.getPeerCertificate?.();
    fingerprints.set(socket, shown?.fingerprint256);
  }
  const fingerprint = fingerprints.get(socket);
  if (fingerprint === undefined) return undefined;
  if (!secure.authorized) {
    const detail = `The client certificate is not trusted: ${String(secure.authorizationError)}`;
    throw new QuaysideError('unauthenticated', detail);
  }
  if (isFromAnotherSite(headers))
    throw new QuaysideError('unauthenticated', 'A page of another site cannot use the client certificate');
  return fingerprint;
}

/** A browser shows its certificate for whatever page asks. Where it does not say which, as for a socket, it sends Origin. */
function isFromAnotherSite({ origin, 'sec-fetch-site': site }: IncomingHttpHeaders): boolean {
  return site === undefined ? origin !== undefined : site !== 'same-origin' && site !== 'none';
}
