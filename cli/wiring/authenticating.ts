import type { Registry } from '../../admin-service/registry/registry.js';
import { Authenticator } from '../../admin-service/sessions/authenticator.js';
import { Issuer } from '../../admin-service/sessions/issuer.js';
import type { Core } from '../../broker/core.js';
import { startCredentialUpkeep } from '../../broker/upkeep/credentials.js';
import type { Listener } from '../../platform/http/listener.js';
import type { Settings } from '../../platform/settings.js';
import type { Teardown } from '../../platform/teardown.js';
import { endOf, loadTrust } from '../../platform/tls.js';

export async function startAuthenticating(
  { oidc, caFile }: Settings,
  core: Core,
  registry: Registry,
  listener: Listener,
  teardown: Teardown,
): Promise<Authenticator> {
  const issuer = oidc && new Issuer(oidc, await loadTrust(caFile), core.log);
  const authenticator = new Authenticator(registry, core.view, issuer);
  const certificateEnd = (): Date | undefined => listener.context && endOf(listener.context);
  teardown.add(startCredentialUpkeep(core, authenticator, certificateEnd));
  return authenticator;
}
