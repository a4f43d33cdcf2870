import type { Caller, Route } from '../../platform/http/route.js';
import { forbidden } from '../registry/rights.js';
import { allowedToAlliances } from './acting.js';

/** An auditor looks after its own login, and takes its own notices. */
const allowedToAuditors = new Set([
  ...['logOut', 'exchangeCredential', 'changePassword'],
  ...['issueApiKey', 'rotateApiKey', 'addCertificate', 'addSubject', 'revokeCredential'],
  ...['receive', 'acknowledge', 'retry', 'extend', 'reject'].map((verb) => `${verb}InMailbox`),
]);

/** Refuses alliances and auditors every change that is not listed for them, and so any that is added later. */
export function confineCallers(routes: Route[]): Route[] {
  return routes.map((route) => {
    if (route.method === 'get' || route.access === 'anyone') return route;
    const handle: Route['handle'] = async (call) => {
      const { actingMember, isAuditor } = call.caller as Caller;
      if (actingMember && !allowedToAlliances.has(route.operationId))
        throw forbidden(`An alliance can only send and ask for rights; do this as ${actingMember.name}`);
      if (isAuditor && !allowedToAuditors.has(route.operationId)) throw forbidden('An auditor can only look');
      return route.handle(call);
    };
    return { ...route, handle };
  });
}
