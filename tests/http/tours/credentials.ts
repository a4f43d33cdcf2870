import { password } from '../../support/system.js';
import { newCertificateOf } from '../../identity/authority.js';
import { Provider } from '../../identity/provider.js';
import { HttpClient } from '../client.js';
import type { Tour } from '../documented-client.js';

export async function tourCredentials({
  call,
  params,
  scene: { system, stranger, admin, sender, reader },
}: Tour) {
  Object.assign(params, { name: 'reader', member: 'reader', channel: 'tour-of-deputies' });
  const { id, key } = await call(reader, 'issueApiKey', { name: 'Case system' });
  await call(new HttpClient(system.url, `Bearer ${key}`), 'exchangeCredential');
  params.id = id;
  await call(reader, 'rotateApiKey', { overlapSeconds: 60 });
  await call(reader, 'revokeCredential');
  await call(reader, 'addCertificate', newCertificateOf('reader'));
  const issuer = await new Provider().start();
  const withIssuer = await system.addGateway(issuer.settings);
  await call(new HttpClient(withIssuer.url, reader.authorization), 'addSubject', {
    name: 'Portal',
    token: await issuer.token({ sub: '17' }),
  });
  await Promise.all([withIssuer.stop(), issuer.server.stop()]);
  await call(reader, 'listCredentials');
  await call(admin, 'listAllCredentials');

  await call(sender, 'createChannel', { name: params.channel });
  for (const operation of ['appointDeputy', 'appointDeputy', 'listDeputies']) await call(sender, operation);
  for (const operation of ['listDeputyships', 'dismissDeputy']) await call(reader, operation);
  await call(sender, 'destroyChannel');

  params.name = (await call(admin, 'registerMember', { name: 'inspector', password })).name;
  await call(admin, 'changeRole', { role: 'auditor' });
  await call(await stranger.as('inspector', password), 'getOwnMember');
}
