import type { ComponentChildren, VNode } from 'preact';
import { errorCodes, messageOf, QuaysideError } from '../../../sdk/protocol/errors.js';
import { type Loading, refresh } from '../state/loading.js';

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Waiting({ text = 'Loading…' }: { text?: string }): VNode {
  return (
    <p class="waiting" role="status">
      {text}
    </p>
  );
}

export function Problem({ error, children }: { error: unknown; children?: ComponentChildren }): VNode {
  const known = error instanceof QuaysideError && error.code in errorCodes ? error : undefined;
  const { errors = [], rejectedBy } = known?.details ?? {};
  const title = known ? errorCodes[known.code].title : 'That did not work';
  return (
    <div class="notice bad" role="alert">
      <div>
        <strong>{rejectedBy ? `${title} by ${rejectedBy}` : title}</strong>
        <p>{messageOf(error)}</p>
        {errors.length > 1 && (
          <ul>
            {errors.map(({ field, message }) => (
              <li>
                {field && <code>{field}</code>} {message}
              </li>
            ))}
          </ul>
        )}
      </div>
      {children}
    </div>
  );
}

interface LoadedProps<Data> {
  from: Loading<Data>;
  children: (data: Data) => ComponentChildren;
}

export function Loaded<Data>({ from: { data, error }, children }: LoadedProps<Data>): VNode {
  return (
    <>
      {error !== undefined && (
        <Problem error={error}>
          <button onClick={refresh}>Try again</button>
        </Problem>
      )}
      {data === undefined ? error === undefined && <Waiting /> : children(data)}
    </>
  );
}
