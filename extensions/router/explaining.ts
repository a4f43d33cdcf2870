import * as api from '../../sdk/protocol/api/router.js';
import type { Host } from '../built-in.js';
import type { Context } from '../contract.js';
import { sampleContent } from '../sample.js';
import { loadAnnouncements, type Outlook } from './access.js';
import { Matching } from './matching.js';
import type { Announced } from './rule-base.js';
import type { Settings } from './settings.js';
import { patternsOver } from './type-patterns.js';

const servicesPerLoad = 20;

export async function explain(
  host: Host,
  outlook: Outlook,
  sample: api.RoutingSample,
  sender: string,
): Promise<api.RoutingExplanation> {
  const { router, only } = outlook;
  const { header, body } = sampleContent(sample);
  const stamps = { sender, senderId: 0, sentAt: Date.now(), stream: 'sample', number: 0, headers: [header] };
  const isConsidered = (service: string): boolean => service === (only ?? service);
  const [tried] = await host.tryStep(
    router,
    [{ stamps, body }],
    (message, context) => new Matching(message, context as Context<Settings>, isConsidered),
  );
  const { mark, matches } = tried?.result as Matching;
  const rules: api.RoutingExplanation['rules'] = matches.map(({ service, rule, outcome, reason }) => {
    return { service, rule, matches: outcome === 'match', reason };
  });
  const explanation = {
    to: mark.to,
    deadLetter: only === undefined ? (mark.deadLetter ?? null) : null,
    rules,
  };
  for await (const rule of rulesForOtherTypes(host, outlook, header.type ?? null)) {
    if (rules.length >= api.routerLimits.explainedRules) return { ...explanation, truncated: true };
    rules.push(rule);
  }
  return { ...explanation, truncated: false };
}

async function* rulesForOtherTypes(
  host: Host,
  outlook: Outlook,
  type: string | null,
): AsyncGenerator<api.RoutingExplanation['rules'][number]> {
  const fitting = patternsOver(type);
  for (let after: number | undefined = 0; after !== undefined;) {
    const rows = await loadAnnouncements(host, outlook, after, servicesPerLoad);
    for (const { service, rules } of rows.map(({ value }) => value as Announced)) {
      for (const rule of rules.filter((rule) => !fitting.includes(rule.type)))
        yield { service, rule: rule.name, matches: false, reason: `It is for the type ${rule.type}` };
    }
    after = rows.at(-1)?.position;
  }
}
