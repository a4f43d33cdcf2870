/** Lets any number of tasks wait for the next time that something changes. */
export class Bell {
  private waiters = new Set<() => void>();

  ring(): void {
    if (this.waiters.size === 0) return;
    const waiters = this.waiters;
    this.waiters = new Set();
    for (const wake of waiters) wake();
  }

  /** Resolves at the next ring, or after the timeout, or once the signal aborts. It never rejects. */
  next(timeoutMs = Infinity, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        this.waiters.delete(wake);
        resolve();
      };
      const timer = Number.isFinite(timeoutMs) ? setTimeout(wake, Math.max(0, timeoutMs)) : undefined;
      signal?.addEventListener('abort', wake);
      this.waiters.add(wake);
    });
  }
}

/** Resolves after the time, or as soon as the signal aborts. */
export function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Bell().next(milliseconds, signal);
}

/** The work's result or, if it takes too long, whatever `late` returns or throws. The work itself goes on. */
export async function within<Result, Late>(
  milliseconds: number,
  work: Promise<Result>,
  late: () => Late,
): Promise<Result | Late> {
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise((resolve) => (timer = setTimeout(resolve, milliseconds))).then(late);
  try {
    return await Promise.race([work, timeout]);
  } finally {
    clearTimeout(timer);
  }
}

/** The work's result, or the signal's reason as soon as it aborts. The work itself goes on. */
export function unlessAborted<Result>(work: Promise<Result>, signal?: AbortSignal): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    work.finally(() => signal.removeEventListener('abort', abort)).then(resolve, reject);
  });
}

/** Doubles with each failure, up to a cap, with jitter so that clients do not return together. */
export function backOffMs(failures: number, firstMs: number, capMs: number): number {
  return Math.round(Math.min(capMs, firstMs * 2 ** (failures - 1)) * (0.75 + Math.random() / 4));
}

/**
 * Runs a task one at a time. Each call is answered by a run that starts after the call, and calls made
 * during one run share the next: the group commit that every busy path here relies on.
 */
export function coalesce<Result>(task: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let queued: Promise<Result> | undefined;
  return () => {
    if (!queued) {
      queued = running.then(() => {
        queued = undefined;
        return task();
      });
      running = queued.catch(ignore);
    }
    return queued;
  };
}

export function ignore(): undefined {
  return undefined;
}
