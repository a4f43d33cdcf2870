import { pipeline } from 'node:stream/promises';
import type { Response } from 'express';
import { type Addressing, answering } from '../../../extensions/soap/addressing.js';
import { contentTypeOf, writeEnvelope } from '../../../extensions/soap/envelope.js';
import { faultOf, SoapFault } from '../../../extensions/soap/fault.js';
import type { Markup } from '../../../extensions/soap/markup.js';
import { mediaTypes, type SoapVersion } from '../../../extensions/soap/names.js';
import { visitOf } from '../../../platform/http/application.js';
import { basicChallenge, retryAfter } from '../../../platform/http/problem.js';
import { publicError } from '../../../platform/log.js';
import { messageOf, QuaysideError } from '../../../sdk/protocol/errors.js';
import type { DoorServices } from '../services.js';
import { faultAnswer } from './answers.js';
import type { SoapAnswer } from './exchange.js';
import { writeMtom } from './mtom.js';

const noCredentials = 'Give a name and password, with HTTP Basic or in a WS-Security UsernameToken';

/** The answer to one envelope, in as much of its sender's dialect as is known by then. */
export class SoapResponse {
  version: SoapVersion;
  addressing: Addressing | undefined;
  readonly headers: Markup[] = [];
  /** Blocks that go into an envelope if there is one, but do not call for one. */
  courtesies: Markup[] = [];

  constructor(
    private readonly services: DoorServices,
    private readonly response: Response,
  ) {
    this.version = /application\/soap\+xml/i.test(response.req.headers['content-type'] ?? '') ? '1.2' : '1.1';
  }

  async answer({ status = 200, action, body, attachments = [] }: SoapAnswer): Promise<void> {
    const { response, version, addressing } = this;
    // Many clients read no answer until they have written everything.
    response.req.unpipe().resume();
    if (!body && this.headers.length === 0) {
      response.status(202).end();
      return;
    }
    const addresses = addressing && action ? answering(addressing, action, status >= 400) : [];
    const envelope = writeEnvelope(version, [...addresses, ...this.courtesies, ...this.headers], body);
    if (attachments.length === 0) {
      response.status(status).setHeader('content-type', contentTypeOf(version)).end(envelope);
      return;
    }
    const { contentType, length, chunks } = writeMtom(
      this.services.attachments,
      mediaTypes[version],
      envelope,
      attachments,
    );
    response.status(status).setHeader('content-type', contentType).setHeader('content-length', length);
    await pipeline(chunks, response).catch((error: unknown) => {
      this.services.log.warn('An answer with attachments broke off', { cause: messageOf(error) });
    });
  }

  refuse(thrown: unknown): Promise<void> {
    const { response } = this;
    const visit = visitOf(response);
    let fault =
      thrown instanceof SoapFault
        ? thrown
        : faultOf(publicError(thrown, this.services.log, { requestId: visit.requestId }));
    const { error, headers = [], detailHeader } = fault.terms;
    visit.code = error?.code ?? 'invalid_request';
    this.headers.push(...headers);
    if (detailHeader && this.version === '1.1') this.headers.push(detailHeader);
    if (error?.retryable) response.set(retryAfter(error));
    if (error?.code !== 'unauthenticated') return this.answer(faultAnswer(this.version, fault));

    // Java and .NET send a password only when they are asked for one.
    response.set('www-authenticate', basicChallenge);
    if (!response.req.headers.authorization) fault = faultOf(new QuaysideError(error.code, noCredentials));
    return this.answer({ ...faultAnswer(this.version, fault), status: 401 });
  }
}
