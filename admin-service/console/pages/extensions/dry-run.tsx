import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { DryRun, DryRunResult } from '../../../../sdk/protocol/api/extensions.js';
import { Form } from '../../forms/form.js';
import { Labelled, NameInput } from '../../forms/inputs.js';
import { Body } from '../../message/body.js';
import { bodyOf, DraftFields, emptyDraft } from '../../message/draft.js';
import { hostPath } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { toBase64 } from '../../state/files.js';
import { Card } from '../../ui/page.js';
import { Table } from '../../ui/table.js';
import { Facts, Status } from '../../ui/values.js';

/** Tries the given chain, or else the enabled one. */
export function DryRunCard({
  channel,
  extensions,
}: {
  channel: string;
  extensions?: DryRun['extensions'];
}): VNode {
  const [draft, setDraft] = useState(emptyDraft);
  const [sender, setSender] = useState('');
  const [result, setResult] = useState<DryRunResult>();

  async function run(): Promise<void> {
    setResult(undefined);
    const message: DryRun['message'] = {
      bodyBase64: await toBase64(bodyOf(draft)),
      contentType: draft.contentType,
      type: draft.type || undefined,
      correlationId: draft.correlationId || undefined,
      sender: sender || undefined,
    };
    setResult(await call<DryRunResult>('POST', `${hostPath(channel)}/dry-run`, { message, extensions }));
  }

  const hint = `Tries a sample, without attachments, on ${extensions ? 'the settings as they are here' : 'the enabled extensions'}. Nothing is stored or sent.`;
  return (
    <Card title="Dry run" hint={hint}>
      <Form verb="Try it" submit={run}>
        <Labelled label="Sender" hint="You, unless given">
          {(control) => <NameInput {...control} among="members" value={sender} onChange={setSender} />}
        </Labelled>
        <DraftFields draft={draft} onChange={setDraft} />
      </Form>
      <div class="stack" role="status">
        {result && <Result result={result} />}
      </div>
    </Card>
  );
}

function Result({ result: { status, steps, message, emitted, notices } }: { result: DryRunResult }): VNode {
  const list = (sent: DryRunResult['emitted']): string =>
    sent.map(({ to, type }) => `${type ?? 'a message'} to ${to}`).join(', ');
  return (
    <>
      <Facts
        facts={{ 'It would be': <Status is={status} />, 'Sent on': list(emitted), Notices: list(notices) }}
      />
      {steps.length > 0 && (
        <Table
          items={steps}
          columns={{
            Extension: ({ extension }) => extension,
            Verdict: ({ verdict }) => <Status is={verdict} />,
            Reason: ({ reason, errors = [] }) =>
              errors.length > 1
                ? errors.map(({ field, message: fault }) => (
                    <div>
                      <code>{field}</code> {fault}
                    </div>
                  ))
                : reason,
          }}
        />
      )}
      {message && <Body message={message} />}
    </>
  );
}
