import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Sent } from '../../../sdk/protocol/api/messages.js';
import { Form } from '../forms/form.js';
import { Labelled, NameInput } from '../forms/inputs.js';
import { DraftFields, emptyDraft, multipartOf } from '../message/draft.js';
import { hostPath } from '../state/addresses.js';
import { request } from '../state/api.js';
import { place } from '../state/navigation.js';
import { useViewer } from '../state/viewer.js';
import { Page } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { MessageTimeline } from './message.js';

export function SendPage(): VNode {
  const { name, mayAct } = useViewer();
  const [channel, setChannel] = useState(place.value.query.channel ?? '');
  const [draft, setDraft] = useState(emptyDraft);
  const [attachments, setAttachments] = useState<File[]>([]);
  const [sent, setSent] = useState<Sent>();
  const [count, setCount] = useState(0);
  // Trying the same message again after a failure must not double it.
  const key = useMemo(
    () => crypto.getRandomValues(new Uint32Array(4)).join('-'),
    [channel, draft, attachments, count],
  );

  async function send(): Promise<string> {
    setSent(undefined);
    const { contentType, body } = await multipartOf(draft, attachments);
    const headers = new Headers({ 'content-type': contentType, 'idempotency-key': key });
    if (draft.type) headers.set('quayside-type', encodeURIComponent(draft.type));
    if (draft.correlationId) headers.set('quayside-correlation-id', encodeURIComponent(draft.correlationId));
    const answer = (await (
      await request('POST', `${hostPath(channel)}/messages`, { body, headers })
    ).json()) as Sent;
    setSent(answer);
    setCount(count + 1);
    return `The message is ${answer.status}`;
  }

  if (!mayAct) {
    return (
      <Page title="Send a message">
        <div class="card">
          <Empty title="An auditor sends nothing" />
        </div>
      </Page>
    );
  }
  return (
    <Page
      title="Send a message"
      hint={`It is a real message from ${name}, and its readers get it. For a rehearsal, use a channel's dry run.`}
    >
      <div class="columns editor">
        <div class="card">
          <Form verb="Send" submit={send}>
            <Labelled label="Channel" hint="Or `@NAME`, for a member's mailbox" required>
              {(control) => <NameInput {...control} among="channels" value={channel} onChange={setChannel} />}
            </Labelled>
            <DraftFields draft={draft} onChange={setDraft} />
            <Labelled label="Attachments">
              {(control) => (
                <input
                  {...control}
                  type="file"
                  multiple
                  onChange={(event) => setAttachments(Array.from(event.currentTarget.files ?? []))}
                />
              )}
            </Labelled>
          </Form>
        </div>
        <div class="stack">
          {sent ? (
            <MessageTimeline id={sent.id} />
          ) : (
            <div class="card">
              <Empty title="Nothing is sent yet">What becomes of the message appears here.</Empty>
            </div>
          )}
        </div>
      </div>
    </Page>
  );
}
