import type { VNode } from 'preact';
import type { Channel } from '../../../sdk/protocol/api/channels.js';
import { Reason } from '../../../sdk/protocol/api/common.js';
import { type DecidedRequest, type Request, RequestStatus } from '../../../sdk/protocol/api/requests.js';
import { path, withQuery } from '../state/addresses.js';
import { call } from '../state/api.js';
import { liveMs, useLoad } from '../state/loading.js';
import { useViewer } from '../state/viewer.js';
import { ask } from '../ui/dialog.js';
import { Page, Tabs } from '../ui/page.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { perform } from '../ui/toast.js';
import { MemberLink, Time } from '../ui/values.js';
import { sentence } from '../ui/wording.js';
import { showInvitation } from './member/actions.js';

export function RequestsPage(): VNode {
  const tabs = RequestStatus.enum.map((status) => [sentence(status), <Requests status={status} />] as const);
  return (
    <Page title="Requests" hint="For a right on a channel, for a new channel, or to be registered.">
      <Tabs tabs={Object.fromEntries(tabs)} />
    </Page>
  );
}

function wishOf({ kind, channel, right }: Request): string {
  if (kind === 'registration') return 'to be registered';
  return kind === 'channel'
    ? `to create ${channel ?? ''}`
    : `to ${right ?? ''} ${right === 'write' ? 'to ' : ''}${channel ?? ''}`;
}

function Requests({ status }: { status: RequestStatus }): VNode {
  const isPending = status === 'pending';
  return (
    <div class="card">
      <PagedTable<Request>
        path={withQuery('/v1/requests', { status })}
        limit={25}
        everyMs={liveMs}
        empty={<Empty title={`No request is ${status}`} />}
        columns={{
          Member: ({ kind, member }) => (kind === 'registration' ? member : <MemberLink name={member} />),
          Asks: wishOf,
          Note: ({ note }) => note,
          Asked: ({ askedAt }) => <Time at={askedAt} />,
          Decided: !isPending && (({ decidedAt }) => decidedAt && <Time at={decidedAt} />),
          Reason: !isPending && (({ reason }) => reason),
          Actions: isPending && ((request) => <Choices request={request} />),
        }}
      />
    </div>
  );
}

function Choices({ request }: { request: Request }): VNode {
  const { name, isAdministrator } = useViewer();
  const isForRight = request.kind === 'subscription';
  const owner = useLoad<Channel>(isForRight ? path`/v1/channels/${request.channel ?? ''}` : undefined).data
    ?.owner;
  const withdraw = (): Promise<unknown> => call('DELETE', path`/v1/requests/${request.id}`);
  if (isForRight ? owner === name : isAdministrator) {
    return (
      <>
        <button onClick={() => decide(request, 'approve')}>Approve</button>
        <button onClick={() => decide(request, 'reject')}>Reject</button>
      </>
    );
  }
  return (
    <>
      <span class="muted">{isForRight ? owner && `${owner} decides` : 'An administrator decides'}</span>
      {request.member === name && <button onClick={() => void perform(withdraw)}>Withdraw</button>}
    </>
  );
}

function decide(request: Request, verb: 'approve' | 'reject'): void {
  ask({
    title: `${sentence(verb)} the request`,
    text: `${request.member} asks ${wishOf(request)}.`,
    schema: Reason,
    verb: sentence(verb),
    isDestructive: verb === 'reject',
    async run(reason, force) {
      const decided = await call<DecidedRequest>(
        'POST',
        withQuery(path`/v1/requests/${request.id}/${verb}`, { force }),
        reason,
      );
      showInvitation(decided.member, decided);
      return `The request is ${decided.status}`;
    },
  });
}
