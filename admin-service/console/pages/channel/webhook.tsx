import type { VNode } from 'preact';
import type { Webhook, WebhookAttempt } from '../../../../sdk/protocol/api/webhooks.js';
import { hasCode } from '../../../../sdk/protocol/errors.js';
import { path } from '../../state/addresses.js';
import { liveMs, useLoad } from '../../state/loading.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { PagedTable } from '../../ui/table.js';
import { Facts, MessageLink, Status, Time } from '../../ui/values.js';
import { duration } from '../../ui/wording.js';
import { remove, resume, rotate, set } from './webhook-actions.js';

/** The caller's own. */
export function WebhookCard({ channel }: { channel: string }): VNode {
  const address = channel.startsWith('@') ? '/v1/mailbox/webhook' : path`/v1/channels/${channel}/webhook`;
  const loading = useLoad<Webhook>(address, liveMs);
  const webhook = loading.data;
  const actions = (
    <>
      {webhook?.isGone && (
        <button class="primary" onClick={() => resume(address)}>
          Resume
        </button>
      )}
      <button onClick={() => set(address, webhook)}>{webhook ? 'Change' : 'Set a webhook'}</button>
      {webhook && <button onClick={() => rotate(address)}>Rotate the secret</button>}
      {webhook && (
        <button class="danger" onClick={() => remove(address)}>
          Remove
        </button>
      )}
    </>
  );
  return (
    <Card title="Webhook" actions={actions}>
      {hasCode(loading.error, 'not_found') ? (
        <Empty title="There is no webhook">
          With one, the gateway posts each message to an address of yours.
        </Empty>
      ) : (
        <Loaded from={loading}>{(data) => <Health address={address} webhook={data} />}</Loaded>
      )}
    </Card>
  );
}

function Health({ address, webhook }: { address: string; webhook: Webhook }): VNode {
  const { url, format, timeoutSeconds, failures, failingSince, retryAt, isGone, lastAttempt } = webhook;
  return (
    <>
      {isGone && (
        <p>The endpoint has answered 410 Gone. Messages wait until you resume or change the webhook.</p>
      )}
      <Facts
        facts={{
          Status: <Status is={isGone ? 'stopped' : failures > 0 ? 'failing' : 'active'} />,
          URL: <code>{url}</code>,
          Format: format,
          Timeout: duration(timeoutSeconds),
          'Failing since': failingSince && <Time at={failingSince} />,
          'Next attempt': retryAt && <Time at={retryAt} />,
          'Last error': lastAttempt?.error,
        }}
      />
      <PagedTable<WebhookAttempt>
        path={`${address}/attempts`}
        limit={10}
        everyMs={liveMs}
        empty={<Empty title="Nothing has been posted yet" />}
        columns={{
          Attempt: ({ startedAt, messageIds: [id = ''] }) => (
            <MessageLink id={id}>
              <Time at={startedAt} />
            </MessageLink>
          ),
          Outcome: ({ outcome }) => <Status is={outcome} />,
          'HTTP status': ({ status }) => status,
          Error: ({ error }) => error,
        }}
      />
    </>
  );
}
