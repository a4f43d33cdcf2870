import { SecretRotation, type Webhook, WebhookSettings } from '../../../../sdk/protocol/api/webhooks.js';
import { changesOf, editable, type Schema, type Values, withoutNull } from '../../forms/schema.js';
import { call } from '../../state/api.js';
import { ask, reveal } from '../../ui/dialog.js';
import { sentence } from '../../ui/wording.js';

function showSecret({ secret }: Webhook): void {
  if (secret)
    reveal('Webhook secret', 'Your endpoint checks the signature of each request with this.', secret);
}

/** The gateway never shows these again, so an empty field cannot mean that they are to go. */
function removablesOf({ hasBearerToken, caCertificates, clientCertificate }: Webhook): string[] {
  const isSet = {
    bearerToken: hasBearerToken,
    caCertificate: caCertificates.length > 0,
    clientCertificate: clientCertificate !== null,
  };
  return Object.entries(isSet).flatMap(([name, value]) => (value ? [name] : []));
}

const removalOf = (name: string): string => `remove${sentence(name)}`;

/** What the API can change but not unset is required, and a password that it has is not. */
function schemaFor(webhook: Webhook): Schema {
  const { login = {}, soap, ...others } = (WebhookSettings as Schema).properties ?? {};
  const removals = removablesOf(webhook).map((name): [string, Schema] => [
    removalOf(name),
    { type: 'boolean', default: false },
  ]);
  return {
    properties: {
      ...others,
      login: webhook.login ? { ...withoutNull(login), required: ['username', 'scheme'] } : login,
      soap: { ...soap, required: Object.keys(webhook.soap ?? {}) },
      ...Object.fromEntries(removals),
    },
    required: ['url', 'format', 'timeoutSeconds', 'maxBatch', 'soap'].filter((name) => name in webhook),
  };
}

export function set(address: string, webhook: Webhook | undefined): void {
  const initial = editable(WebhookSettings, webhook ?? {});
  ask({
    title: 'Webhook',
    text: webhook && 'Secrets and certificates that you leave empty stay as they are.',
    schema: webhook ? schemaFor(webhook) : { ...WebhookSettings, required: ['url'] },
    initial,
    verb: 'Save',
    async run(entered) {
      const values = entered as Values;
      const removed = (webhook ? removablesOf(webhook) : []).filter((name) => values[removalOf(name)]);
      const changes = {
        ...Object.fromEntries(removed.map((name) => [name, null])),
        ...changesOf(initial, editable(WebhookSettings, values)),
      };
      showSecret(await call<Webhook>('PUT', address, changes));
    },
  });
}

export function resume(address: string): void {
  ask({
    title: 'Resume the webhook',
    text: 'The messages that have waited are posted to the same address.',
    verb: 'Resume',
    run: () => call('PUT', address, {}),
  });
}

export function rotate(address: string): void {
  ask({
    title: 'Rotate the secret',
    schema: SecretRotation,
    verb: 'Rotate',
    run: async (rotation) => showSecret(await call<Webhook>('POST', `${address}/secret`, rotation)),
  });
}

export function remove(address: string): void {
  ask({
    title: 'Remove the webhook',
    text: 'Messages then wait until they are received.',
    verb: 'Remove',
    isDestructive: true,
    run: () => call('DELETE', address),
  });
}
