import type { RegistryView } from '../../admin-service/registry/view.js';
import { type Problem, QuaysideError } from '../../sdk/protocol/errors.js';
import type { Cause, Transaction } from './log.js';

/** Why an undecided transaction can no longer commit, if that is so. */
export function lapseOf(
  view: RegistryView,
  { incarnation, isOverdue, participants }: Transaction,
): Cause | undefined {
  if (incarnation !== view.state.incarnation)
    return {
      reason: "The gateway's database was restored from a backup; it may have committed after that was made",
    };
  if (!isOverdue) return undefined;
  const silent = participants
    .filter(({ vote }) => vote === null)
    .map(({ memberId }) => view.member(memberId).name);
  return {
    reason: `Its time ran out${silent.length > 0 ? `, without the vote of ${silent.join(', ')}` : ''}`,
  };
}

export function faultOf(view: RegistryView, memberId: number, problem: Problem): Cause {
  return {
    reason: `The part of ${view.member(memberId).name} failed (${problem.code})`,
    fault: { memberId, problem },
  };
}

/** For a member that tries to go on with an aborted transaction. If the fault was its own, it gets that error. */
export function errorOf({ reason, fault }: Cause, memberId: number): QuaysideError {
  return fault?.memberId === memberId
    ? QuaysideError.from(fault.problem)
    : new QuaysideError('transaction_aborted', `The transaction was aborted: ${reason}`);
}
