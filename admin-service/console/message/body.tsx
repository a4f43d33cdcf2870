import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { JsonBody } from '../../../sdk/protocol/api/messages.js';
import { fromBase64, save } from '../state/files.js';
import { number, size } from '../ui/wording.js';
import { layOutJson, layOutXml, type Token, withVisibleControls } from './layout.js';

const mostCharacters = 100_000;

/** Only ever text: nothing of a message becomes markup. */
export function Body({ message }: { message: JsonBody & { contentType: string } }): VNode {
  const { body, bodyBase64, contentType } = message;
  const [isRaw, setRaw] = useState(false);
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1] ?? 'utf-8';
  const { bytes, text } = useMemo(() => {
    const content = bodyBase64 === undefined ? new TextEncoder().encode(body) : fromBase64(bodyBase64);
    return { bytes: content, text: decode(content, charset) };
  }, [body, bodyBase64, charset]);
  const layOut = /[/+]json\b/i.test(contentType)
    ? layOutJson
    : /[/+]xml\b/i.test(contentType)
      ? layOutXml
      : undefined;

  return (
    <div class="body">
      <div class="buttons small">
        <span class="muted">
          {contentType} · {size(bytes.length)}
        </span>
        {layOut && text && (
          <button type="button" aria-pressed={isRaw} onClick={() => setRaw(!isRaw)}>
            As sent
          </button>
        )}
        <button type="button" onClick={() => save('body', bytes)}>
          Download body
        </button>
      </div>
      {text === undefined && <p class="empty">It is not text in {charset}, so it can only be downloaded.</p>}
      {text && text.length > mostCharacters && (
        <p class="notice warn">
          Only the first {number(mostCharacters)} characters are shown. Download it for the rest.
        </p>
      )}
      {text && <Code text={text.slice(0, mostCharacters)} layOut={isRaw ? undefined : layOut} />}
    </div>
  );
}

export function Code({ text, layOut }: { text: string; layOut?: (text: string) => Token[] }): VNode {
  const content = useMemo(() => {
    const tokens = layOut?.(text) ?? [{ kind: 'text', text }];
    return tokens.map(({ kind, text: part }) => {
      const visible = withVisibleControls(part);
      return kind === 'text' ? visible : <span class={kind}>{visible}</span>;
    });
  }, [text, layOut]);
  return (
    <pre class="code" tabIndex={0}>
      {content}
    </pre>
  );
}

function decode(bytes: Uint8Array, charset: string): string | undefined {
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
