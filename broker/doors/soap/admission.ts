import type { Request, Response } from 'express';
import type { EnvelopeHead } from '../../../extensions/soap/envelope.js';
import { outlineLength } from '../../../extensions/soap/outline.js';
import { readHead } from '../../../extensions/soap/read-task.js';
import { readUsernameToken, securityFault } from '../../../extensions/soap/security.js';
import { visitOf } from '../../../platform/http/application.js';
import { checkAnnouncedBody, checkUnencoded, chunksOf } from '../../../platform/http/body.js';
import type { Caller } from '../../../platform/http/route.js';
import { hasCode } from '../../../sdk/protocol/errors.js';
import { checkBodySize } from '../../../sdk/protocol/header.js';
import { MiB } from '../../../sdk/protocol/limits.js';
import type { DoorServices } from '../services.js';
import { type Package, readPackage } from './mtom.js';

/** Room for the largest body in base64, and a Header. */
const envelopeBytes = 12 * MiB;

export interface Admitted extends Package {
  caller: Caller;
  /** The root part. */
  bytes: Buffer;
}

/** Finds out who is sending, and reads the envelope. Of a stranger's, or one that has no right, it reads only the start. */
export async function admit(
  services: DoorServices,
  { request, response, channel }: { request: Request; response: Response; channel: string },
  onHead: (head: EnvelopeHead) => void,
): Promise<Admitted> {
  const { intake, view } = services;
  const entitled = (caller: Caller): Caller => {
    visitOf(response).member = caller.name;
    intake.checkRight(view.member(caller.id), view.channelNamed(channel));
    return caller;
  };
  let caller = request.headers.authorization ? entitled(await authenticate(services, request)) : undefined;

  checkUnencoded(request);
  const parts = await readPackage(request, request.headers['content-type'] ?? '');
  const { stream, contentType } = parts.root;
  if (stream === request) checkAnnouncedBody(request, envelopeBytes);
  const chunks: Buffer[] = [];
  const identify = async (): Promise<Caller> => {
    const head = readHead(Buffer.concat(chunks), contentType);
    onHead(head);
    return entitled(await authenticateBy(services, request, head));
  };
  let size = 0;
  for await (const chunk of chunksOf(stream)) {
    checkBodySize((size += chunk.length), envelopeBytes);
    chunks.push(chunk);
    if (size >= outlineLength) caller ??= await identify();
  }
  return { ...parts, caller: caller ?? (await identify()), bytes: Buffer.concat(chunks, size) };
}

export function authenticate({ authenticator }: DoorServices, request: Request): Promise<Caller> {
  return authenticator.authenticate(request, request.ip ?? '');
}

/** After a wait. An OIDC token is short-lived, and need only have been good when the request was sent. */
export function checkStillAdmitted({ authenticator }: DoorServices, caller: Caller): Promise<void> {
  return authenticator.check({ ...caller, tokenExpiresAt: undefined });
}

/** A UsernameToken counts exactly as the same name and password in HTTP Basic. */
async function authenticateBy(services: DoorServices, request: Request, head: EnvelopeHead): Promise<Caller> {
  const token = readUsernameToken(head);
  if (!token) return authenticate(services, request);
  const authorization = `Basic ${Buffer.from(`${token.name}:${token.password}`).toString('base64')}`;
  try {
    return await services.authenticator.authenticate({ headers: { authorization } }, request.ip ?? '');
  } catch (error) {
    throw hasCode(error, 'unauthenticated') ? securityFault('FailedAuthentication', error.message) : error;
  }
}
