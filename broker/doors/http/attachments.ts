import { pipeline } from 'node:stream/promises';
import Type from 'typebox';
import { notFound } from '../../../admin-service/registry/names.js';
import { forbidden } from '../../../admin-service/registry/rights.js';
import { checkAnnouncedBody, chunksOf } from '../../../platform/http/body.js';
import { route, type Route } from '../../../platform/http/route.js';
import { Identifier, Input } from '../../../sdk/protocol/api/common.js';
import { Upload } from '../../../sdk/protocol/api/messages.js';
import { headerAt } from '../../../sdk/protocol/batch.js';
import { messageOf } from '../../../sdk/protocol/errors.js';
import { checkContentType } from '../../../sdk/protocol/header.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { sightOf } from '../../delivery/sight.js';
import type { DoorServices } from '../services.js';
import { requireMessage } from './tracking.js';

export function attachmentRoutes(services: DoorServices): Route[] {
  const { attachments, log, view } = services;
  return [
    route(
      {
        method: 'post',
        path: '/v1/attachments',
        operationId: 'uploadAttachment',
        summary: 'Upload an attachment for a message that the SDK is about to send',
        access: 'member',
        query: Input({ name: Type.Optional(Identifier) }),
        raw: { content: { '*/*': {} }, headers: {} },
        responses: { 201: Upload },
      },
      async ({ caller, query, request }) => {
        const contentType = checkContentType(
          'Content-Type',
          request.headers['content-type'] ?? 'application/octet-stream',
        );
        const size = checkAnnouncedBody(request, limits.attachmentBytes);
        const stored = await attachments.store(view.member(caller.id), chunksOf(request), size);
        return { status: 201, body: { ...stored, name: query.name ?? 'attachment', contentType } };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/messages/{id}/attachments/{index}',
        operationId: 'downloadAttachment',
        summary:
          "Download an attachment (the message's sender or a recipient, or a moderator while it is held)",
        access: 'member',
        challenge: 'Basic',
        responses: { 200: 'bytes' },
      },
      async ({ caller, params, response }) => {
        const found = await requireMessage(services, params.id);
        const sight = await sightOf(services, caller.id, found);
        if (sight === 'nothing') throw forbidden(`${caller.name} is not entitled to this message`);
        if (sight === 'part') throw forbidden(`${caller.name} gets only some fields, and so no attachments`);
        // A message that was rejected for its attachments may name ones that are not its sender's.
        const isVouched = found.entry.outcome.status !== 'rejected';
        const attachment = headerAt(found.entry, found.index).attachments?.[
          /^\d+$/.test(params.index) ? Number(params.index) : -1
        ];
        if (!attachment || !isVouched) throw notFound('attachment', params.index);

        // Read before the headers are set, so that a fault in the first chunk can still be answered as a problem.
        const chunks = attachments.read(attachment);
        const first = await chunks.next();
        response.attachment(attachment.name);
        response.setHeader('content-type', attachment.contentType);
        response.setHeader('content-length', attachment.size);
        response.setHeader('content-security-policy', "default-src 'none'; sandbox");
        response.setHeader(
          'repr-digest',
          `sha-256=:${Buffer.from(attachment.sha256, 'hex').toString('base64')}:`,
        );
        if (!first.done) response.write(first.value);
        await pipeline(chunks, response).catch((error: unknown) => {
          log.warn('A download broke off', { messageId: params.id, cause: messageOf(error) });
        });
        return { status: 200 };
      },
    ),
  ];
}
