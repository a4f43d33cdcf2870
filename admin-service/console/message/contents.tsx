import type { ComponentChildren, VNode } from 'preact';
import type { Description, JsonBody } from '../../../sdk/protocol/api/messages.js';
import { path } from '../state/addresses.js';
import { download } from '../state/files.js';
import { perform } from '../ui/toast.js';
import { CaseLink, Facts, MemberLink, MessageLink, Time } from '../ui/values.js';
import { size } from '../ui/wording.js';
import { Body } from './body.js';
import { withVisibleControls } from './layout.js';

interface ContentsProps {
  message: Description & JsonBody;
  facts?: Record<string, ComponentChildren>;
  /** Why the caller does not get the body. */
  withheld?: string;
}

export function Contents({ message, facts, withheld }: ContentsProps): VNode {
  const { id, sender, sentAt, expiresAt, correlationId, attachments, headers } = message;
  const hasBody = message.body !== undefined || message.bodyBase64 !== undefined;
  const own = Object.entries(headers).map(
    ([name, value]) => [`Header ${name}`, withVisibleControls(value)] as const,
  );
  return (
    <>
      <Facts
        facts={{
          Sender: <MemberLink name={sender} />,
          Sent: <Time at={sentAt} />,
          'Correlation id': correlationId && <CaseLink id={correlationId} />,
          Expires: expiresAt && <Time at={expiresAt} />,
          ...facts,
          ...Object.fromEntries(own),
          Id: <MessageLink id={id} />,
        }}
      />
      {hasBody && <Body message={message} />}
      {withheld && <p class="notice">{withheld}</p>}
      {attachments.length > 0 && (
        <ul class="attachments" aria-label="Attachments">
          {attachments.map(({ index, name, contentType, size: bytes }) => (
            <li class="buttons small">
              <span>
                <strong>{withVisibleControls(name)}</strong>{' '}
                <span class="muted">
                  {contentType} · {size(bytes)}
                </span>
              </span>
              {hasBody && (
                <button
                  aria-label={`Download ${name}`}
                  onClick={() =>
                    void perform(() => download(name, path`/v1/messages/${id}/attachments/${index}`))
                  }
                >
                  Download
                </button>
              )}
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
