import type { Role } from './stage.js';

/**
 * Who calls, the path with its query, and what the answer must be. `{id}` is an early message of `archive`.
 * `pages` is a list that is timed twice: at its start, and in its second half.
 */
export type Probe = [caller: Role, path: string, answer: 'pages' | 'items' | 'nothing' | 'any'];

const archive = '/v1/channels/archive';
const router = '/v1/channels/routed/router';

const registry: Probe[] = [
  ['overseer', '/v1/members', 'pages'],
  ['newcomer', '/v1/members?search=newcomer', 'items'],
  ['overseer', '/v1/members?search=absent', 'nothing'],
  ['overseer', '/v1/credentials', 'pages'],
  ['sender', '/v1/members/sender/credentials', 'items'],
  ['reader', '/v1/members/reader/credentials', 'nothing'],
  ['newcomer', '/v1/channels', 'pages'],
  ['newcomer', '/v1/channels?search=absent', 'nothing'],
  ['newcomer', '/v1/channels?owner=newcomer', 'items'],
  ['overseer', '/v1/channels?extension=history', 'items'],
  ['overseer', '/v1/channels?extension=router', 'items'],
  ['reader', '/v1/members/reader/deputyships', 'pages'],
  ['newcomer', '/v1/members/newcomer/deputyships', 'nothing'],
  ['owner', '/v1/channels/bulletin/subscriptions', 'pages'],
  ['reader', '/v1/members/reader/subscriptions', 'pages'],
  ['overseer', '/v1/requests', 'pages'],
  ['overseer', '/v1/requests?status=pending', 'pages'],
  ['overseer', '/v1/requests?status=rejected', 'nothing'],
  ['owner', '/v1/requests?status=pending', 'pages'],
  ['newcomer', '/v1/requests', 'items'],
  ['overseer', '/v1/alliances', 'pages'],
  ['owner', '/v1/alliances', 'pages'],
  ['newcomer', '/v1/alliances', 'nothing'],
  ['owner', '/v1/resources', 'pages'],
  ['newcomer', '/v1/resources', 'nothing'],
  ['owner', '/v1/resources/schema', 'any'],
  ['sender', '/v1/polled-feeds', 'pages'],
];

const messages: Probe[] = [
  ['owner', '/v1/channels/moderated/held', 'pages'],
  ['newcomer', '/v1/channels/quiet/held', 'nothing'],
  ['reader', '/v1/channels/failing/subscriptions/reader/dead-letters', 'pages'],
  ['reader', '/v1/channels/topic-1/subscriptions/reader', 'any'],
  ['reader', `${archive}/subscriptions/reader`, 'any'],
  ['reader', `${archive}/history`, 'pages'],
  ['reader', `${archive}/history?since=2100-01-01T00:00:00Z`, 'nothing'],
  ['reader', `${archive}/feed`, 'any'],
  ['reader', `${archive}/feed?before=100`, 'any'],
  ['reader', '/v1/channels/pushed/webhook/attempts', 'pages'],
  ['reader', '/v1/channels/pushed/webhook/attempts?messageId=absent', 'nothing'],
  ['reader', '/v1/mailbox/webhook/attempts', 'items'],
  ['overseer', '/v1/transactions', 'pages'],
  ['overseer', '/v1/transactions?inDoubt=true', 'nothing'],
  ['newcomer', '/v1/transactions', 'nothing'],
  ['sender', '/v1/messages/{id}', 'any'],
  ['sender', '/v1/messages/{id}/timeline', 'any'],
];

const extensions: Probe[] = [
  ['owner', `${archive}/audit`, 'pages'],
  ['owner', `${archive}/audit?id={id}`, 'items'],
  ['owner', `${archive}/audit?correlationId=file-7&sender=sender`, 'items'],
  ['overseer', `${archive}/audit?sender=sender&status=published`, 'items'],
  ['overseer', `${archive}/audit?type=application&status=rejected`, 'nothing'],
  ['overseer', '/v1/audit/trails', 'pages'],
  ['newcomer', '/v1/audit/trails', 'nothing'],
  ['overseer', '/v1/audit/actions', 'pages'],
  ['overseer', '/v1/audit/actions?newestFirst=true', 'items'],
  ['overseer', '/v1/audit/actions?newestFirst=true&member=owner&action=createChannel', 'items'],
  ['overseer', '/v1/audit/actions?member=absent', 'nothing'],
  ['overseer', '/v1/tracking/messages?correlationId=file-7', 'items'],
  ['reader', '/v1/tracking/messages?correlationId=file-7', 'items'],
  ['newcomer', '/v1/tracking/messages?correlationId=absent', 'nothing'],
  ['sender', '/v1/tracking/conditions', 'pages'],
  ['sender', '/v1/tracking/conditions?status=overdue', 'nothing'],
  ['sender', '/v1/tracking/conditions?messageId={id}', 'items'],
  ['owner', `${archive}/cases`, 'pages'],
  ['owner', `${archive}/cases/file-7`, 'any'],
  ['owner', `${router}/services`, 'pages'],
  ['reader', `${router}/services`, 'items'],
  ['owner', `${router}/routings`, 'pages'],
  ['owner', `${router}/routings?service=absent`, 'nothing'],
  ['sender', `${router}/routings?correlationId=claim-7`, 'items'],
  ['owner', `${router}/dead-letters`, 'pages'],
];

const overview: Probe[] = [
  ['overseer', '/v1/messages', 'items'],
  ['overseer', '/v1/messages?after=3000000', 'items'],
  ['overseer', '/v1/messages?correlationId=case-7', 'items'],
  ['overseer', '/v1/messages?type=absent', 'nothing'],
  ['overseer', '/v1/messages?sender=agency-7', 'items'],
  ['overseer', '/v1/messages?channel=failing', 'items'],
  ['reader', '/v1/messages?correlationId=case-7', 'items'],
  ['newcomer', '/v1/messages', 'nothing'],
  ['newcomer', '/v1/messages?type=kind-1', 'nothing'],
  ['overseer', '/v1/overview/flows', 'pages'],
  ['overseer', '/v1/overview/flows?member=agency-7', 'items'],
  ['reader', '/v1/overview/flows', 'items'],
  ['newcomer', '/v1/overview/flows', 'items'],
  ['overseer', '/v1/overview/rates', 'any'],
  ['newcomer', '/v1/overview/rates', 'any'],
  ['overseer', '/v1/overview/rates?seconds=3600', 'any'],
  ['overseer', '/v1/overview/attention', 'any'],
  ['owner', '/v1/overview/attention', 'any'],
  ['newcomer', '/v1/overview/attention', 'any'],
  ['overseer', '/metrics', 'any'],
  ['overseer', '/v1/diagnosis', 'any'],
];

export const probes = [...registry, ...messages, ...extensions, ...overview];

/** These show one thing, or a list with a small bound; or they stream everything, as an export must. */
const untimed = `
  health readiness describeApi getPolicy getOwnMember getMember getChannel getRequest getAlliance getWsdl
  getWsdlOfMember listDeputies listKeys getKey getChannelKeys listExtensions listChannelExtensions
  getChannelExtension listMemberExtensions getMemberExtension downloadResource downloadAttachment getHeld
  getDeadLetter getReplay getWebhook getWebhookOfMailbox getPolledFeed getTransaction getBranchOutcome
  getCondition getRouterDeadLetter getAuditKeys readAuditedBody exportAudit exportActions`.split(/\s+/);

/** So that a new route cannot go unmeasured. */
export async function requireProbeForEachRoute(url: string): Promise<void> {
  const { paths } = (await (await fetch(`${url}/openapi.json`)).json()) as {
    paths: Record<string, { get?: { operationId: string } }>;
  };
  const missing = Object.entries(paths).flatMap(([template, { get }]) => {
    if (!get || untimed.includes(get.operationId)) return [];
    const pattern = new RegExp(`^${template.replace(/\{\w+\}/g, '[^/?]+')}(\\?|$)`);
    return probes.some(([, path]) => pattern.test(path)) ? [] : [get.operationId];
  });
  if (missing.length > 0) throw new Error(`bench/lists/probes.ts has no entry for ${missing.join(', ')}`);
}
