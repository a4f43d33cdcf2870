import type { VNode } from 'preact';
import { Labelled } from '../forms/inputs.js';

/** A message as it is being written, for sending or for a dry run. */
export interface Draft {
  type: string;
  correlationId: string;
  contentType: string;
  text: string;
  file?: File;
}

export const emptyDraft: Draft = { type: '', correlationId: '', contentType: 'application/json', text: '' };

/** A file goes byte for byte, whatever its encoding. */
export function bodyOf({ file, text }: Draft): Blob {
  return file ?? new Blob([text]);
}

/** The body's part is written here, since FormData would put its content type, with any parameters, in lower case. */
export async function multipartOf(
  draft: Draft,
  attachments: File[],
): Promise<{ contentType: string; body: Blob }> {
  const form = new FormData();
  for (const file of attachments) form.append('attachment', file);
  const others = new Response(form);
  const contentType = others.headers.get('content-type') ?? '';
  const head = [
    `--${contentType.replace(/.*boundary=/, '')}`,
    'Content-Disposition: form-data; name="body"',
    `Content-Type: ${draft.contentType}`,
  ];
  return {
    contentType,
    body: new Blob([head.join('\r\n'), '\r\n\r\n', bodyOf(draft), '\r\n', await others.blob()]),
  };
}

const lines = { type: 'Type', correlationId: 'Correlation id', contentType: 'Content type' } as const;

export function DraftFields({ draft, onChange }: { draft: Draft; onChange: (draft: Draft) => void }): VNode {
  return (
    <>
      <div class="fields">
        {(Object.keys(lines) as (keyof typeof lines)[]).map((name) => (
          <Labelled label={lines[name]} required={name === 'contentType'}>
            {(control) => (
              <input
                {...control}
                value={draft[name]}
                onInput={(event) => onChange({ ...draft, [name]: event.currentTarget.value })}
              />
            )}
          </Labelled>
        ))}
      </div>
      {!draft.file && (
        <Labelled label="Body">
          {(control) => (
            <textarea
              {...control}
              class="code"
              rows={7}
              spellcheck={false}
              value={draft.text}
              onInput={(event) => onChange({ ...draft, text: event.currentTarget.value })}
            />
          )}
        </Labelled>
      )}
      <Labelled label="Body from a file">
        {(control) => (
          <input
            {...control}
            type="file"
            onChange={(event) => {
              const file = event.currentTarget.files?.[0];
              onChange({ ...draft, file, contentType: file?.type ? file.type : draft.contentType });
            }}
          />
        )}
      </Labelled>
    </>
  );
}
