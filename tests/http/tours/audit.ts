import type { Tour } from '../documented-client.js';

export async function tourAudit({ call, params, scene: { admin, sender: owner } }: Tour) {
  Object.assign(params, { channel: 'tour-of-audit', member: 'reader' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});
  await owner.call('PUT', `/v1/channels/${params.channel}/extensions/audit`);
  params.id = (await call(owner, 'send', undefined, { body: 'on record' })).id;

  await call(owner, 'readAuditedBody');
  await call(owner, 'eraseAuditedBody', { reason: 'Asked for' });
  await call(admin, 'placeLegalHold', { reason: 'A lawsuit' });
  for (const id of ['searchAudit', 'exportAudit', 'listAuditTrails', 'getAuditKeys']) await call(owner, id);
  for (const id of ['liftLegalHold', 'searchActions', 'exportActions']) await call(admin, id);
}
