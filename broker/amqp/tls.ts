import type { SecureContextOptions } from 'node:tls';
import { loadAuthorities, loadIdentity } from '../../platform/tls.js';

/** From the files that an amqps:// URL names as RabbitMQ's own clients do. They are read anew for each connection. */
export async function tlsOptionsOf({ protocol, searchParams }: URL): Promise<SecureContextOptions> {
  if (protocol !== 'amqps:') return {};
  const ca = searchParams.get('cacertfile');
  const cert = searchParams.get('certfile');
  const key = searchParams.get('keyfile');
  return {
    ...(ca && { ca: await loadAuthorities('cacertfile', ca) }),
    ...(cert && (await loadIdentity({ cert: 'certfile', key: 'keyfile' }, { cert, key: key ?? cert }))),
  };
}
