import type { Caller, Route } from '../../platform/http/route.js';
import { forbidden } from '../registry/rights.js';

/** What a session that acts as an alliance may change. Any other operation, present or future, is refused. */
const allowed = new Set([
  'send',
  'sendToMember',
  'postEntries',
  'request',
  'requestOfMember',
  'ask',
  'askOfMember',
  'gather',
  'uploadAttachment',
  'withdrawMessage',
  'attachCondition',
  'askForRight',
  'withdrawRequest',
  'logOut',
]);

/** Any ally can act as its alliance, so that must give no power over the alliance or the other allies. */
export function confineAlliances(routes: Route[]): Route[] {
  return routes.map((route) => {
    if (route.method === 'get' || allowed.has(route.operationId)) return route;
    const handle: Route['handle'] = async (call) => {
      const actingMember = (call.caller as Caller | undefined)?.actingMember;
      if (actingMember)
        throw forbidden(`An alliance can only send and ask for rights; do this as ${actingMember.name}`);
      return route.handle(call);
    };
    return { ...route, handle };
  });
}
