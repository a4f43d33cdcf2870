import { certificatesIn, identityIn, type TlsIdentity } from '../../../platform/pem.js';
import type { Webhook } from '../../../sdk/protocol/api/webhooks.js';

/** Takes the key from either text. */
export function readIdentity(cert: string, key: string | null | undefined): TlsIdentity {
  return identityIn({ cert: 'clientCertificate', key: 'clientKey' }, { cert, key: key ?? cert });
}

export function describeCertificates(pem: string | undefined): Webhook['caCertificates'] {
  return (pem ? certificatesIn('certificate', pem) : []).map(({ subject, validTo }) => ({
    // A certificate that has only alternative names has no subject.
    subject: (subject as string | undefined)?.replaceAll('\n', ', ') ?? '',
    expiresAt: new Date(validTo).toISOString(),
  }));
}
