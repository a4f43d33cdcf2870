import type { Sent } from './api/messages.js';
import { QuaysideError } from './errors.js';
import type { SendAnswer } from './operations.js';

/** What each message of a batch came to, given the batch's first number. */
export function resultsOf({ stream, ids, outcomes }: SendAnswer, number: number): (Sent | QuaysideError)[] {
  const results: (Sent | QuaysideError)[] = [];
  for (const outcome of outcomes) {
    for (let offset = 0; offset < outcome.count; offset++) {
      const id = ids[results.length] ?? `${stream}.${number + results.length}`;
      if (outcome.status === 'published') {
        results.push({
          id,
          status: 'published',
          sequence: outcome.sequence + offset,
          recipients: outcome.recipients,
        });
      } else if (outcome.status === 'rejected') {
        // Only what the interceptor rejected is in the journal, where an id can find it.
        results.push(
          QuaysideError.from(
            outcome.problem.code === 'rejected' ? { ...outcome.problem, id } : outcome.problem,
          ),
        );
      } else {
        results.push({ id, status: outcome.status });
      }
    }
  }
  return results;
}

/** For a message that was sent alone. Throws if it was rejected. */
export function onlyResultOf(answer: SendAnswer): Sent {
  const [result] = resultsOf(answer, 0);
  if (!result || result instanceof QuaysideError)
    throw result ?? new Error('The interceptor gave no verdict');
  return result;
}
