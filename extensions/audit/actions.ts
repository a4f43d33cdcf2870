import type { Request } from 'express';
import { onlyRow } from '../../platform/database.js';
import type { Caller, Route } from '../../platform/http/route.js';
import { messageOf, QuaysideError } from '../../sdk/protocol/errors.js';
import type { Host } from '../built-in.js';
import { describeInput, describeParams, describeResult } from './action-details.js';
import { type ActionEvent, actionsTrail } from './events.js';
import { StrangerLimit } from './stranger-limit.js';

const traffic =
  /^(send(ToMember|AsVisitor)?|(receive|acknowledge|retry|extend|reject)(InMailbox)?|(request|gather|ask)(OfMember)?|sendSoap(ToMember)?|requestSoap(OfMember)?|reply|postEntries|explainRouting|uploadAttachment|\w+InTransaction|(begin|prepare|commit|rollBack)Transaction|(add|finish)Branch|dryRun\w*)$/;
const disclosures = new Set(['exportAudit', 'exportActions', 'readAuditedBody']);
/** An action whose outcome has not come by then is recorded without one. */
const patienceSeconds = 60;

interface Call {
  caller: Caller | undefined;
  params: object;
  request: Request;
  query?: object;
  body?: object;
}

/** Has every administrative action among the routes recorded: all that changes anything, except message traffic. */
export function withActionsRecorded(host: Host, routes: Route[]): Route[] {
  const recorder = new Recorder(host);
  return routes.map((route) => {
    const isAction =
      route.method === 'get' ? disclosures.has(route.operationId) : !traffic.test(route.operationId);
    if (!isAction) return route;
    return {
      ...route,
      handle: (call) => recorder.perform(route, call as Call, () => route.handle(call)),
      onRefused: (call, error) => recorder.refuse(route, call, error),
    };
  });
}

class Recorder {
  private readonly strangers = new StrangerLimit();

  constructor(private readonly host: Host) {}

  /** The intention is stored first, so nothing is done off the record, even if the gateway is killed in between. */
  async perform(
    route: Route,
    call: Call,
    handle: () => ReturnType<Route['handle']>,
  ): ReturnType<Route['handle']> {
    const intention = this.describe(route, call);
    const rows = await this.host.database.query<{ id: number }>(
      `INSERT INTO audit_inbox (trail_id, event, open_until)
       VALUES (${actionsTrail}, $1, now() + interval '${patienceSeconds} s') RETURNING id`,
      [JSON.stringify(intention)],
    );
    const { id } = onlyRow(rows);
    try {
      const answer = await handle();
      const success = { ...intention, outcome: 'succeeded', result: describeResult(answer.body) } as const;
      // Whoever logs in or accepts an invitation is no stranger; whoever is told to wait for a decision still is.
      await this.conclude(success, !call.caller && answer.status === 202, id);
      return answer;
    } catch (error) {
      await this.conclude({ ...intention, ...failure(error) }, !call.caller, id);
      throw error;
    }
  }

  refuse(route: Route, call: Call, error: unknown): Promise<void> {
    return this.conclude(
      { ...this.describe(route, call), ...failure(error), outcome: 'failed' },
      !call.caller,
    );
  }

  /** Puts the outcome in the place of the intention. If that fails, the caller must still learn what happened. */
  private async conclude(event: ActionEvent, isStranger: boolean, intentionId?: number): Promise<void> {
    const isRecorded = !isStranger || (await this.strangers.admit(event.address, event.action));
    if (!isRecorded && intentionId === undefined) return;
    const text = isRecorded
      ? JSON.stringify({ ...event, omittedBefore: this.strangers.takeOmitted() })
      : null;
    try {
      await this.host.database.query(
        `WITH intention AS (DELETE FROM audit_inbox WHERE trail_id = ${actionsTrail} AND id = $2)
         INSERT INTO audit_inbox (trail_id, event) SELECT ${actionsTrail}, $1 WHERE $1::text IS NOT NULL`,
        [text, intentionId],
      );
    } catch (error) {
      const { action, outcome } = event;
      this.host.log.warn('The outcome of an action could not be recorded', {
        action,
        outcome,
        cause: messageOf(error),
      });
    }
  }

  private describe({ operationId }: Route, { caller, params, query, body, request }: Call): ActionEvent {
    const { directory } = this.host;
    const { name } = (body ?? {}) as { name?: unknown };
    const given = describeParams(params);
    const channel = operationId === 'createChannel' ? name : given.channel;
    // A stranger's text is left out: what is typed as a name is sometimes a password.
    const claimed = typeof name === 'string' ? directory.member(name)?.name : undefined;
    return {
      kind: 'action',
      action: operationId,
      startedAt: new Date().toISOString(),
      member: caller?.name ?? claimed ?? null,
      actingMember: caller?.actingMember?.name,
      credential: caller?.credential && String(caller.credential.id),
      address: request.ip?.slice(0, 64) ?? '',
      channel: typeof channel === 'string' ? (directory.channel(channel)?.name ?? channel) : undefined,
      params: given,
      input: caller ? describeInput({ ...query, ...body }) : {},
      outcome: 'unknown',
    };
  }
}

/** Only the code is kept, since the text may quote the input. A fault of the gateway may have come after the commit. */
function failure(error: unknown): Pick<ActionEvent, 'outcome' | 'code'> {
  if (!(error instanceof QuaysideError)) return { outcome: 'unknown', code: 'internal' };
  return { outcome: error.code === 'unavailable' ? 'unknown' : 'failed', code: error.code };
}
