/* Who may publish and who may read what. The publishers' and subscribers' code knows none of it. */
import type { Gateway } from 'quayside/sdk';
import { say } from '../narration.js';
import type { Stage } from '../stage.js';
import { changeOfAddress, firstNoticeOfDeath, nameOf, publishers, topics } from './topics.js';

const roles = ['service', ...publishers, 'statistics', 'city', 'library', 'pension-fund'] as const;
export type Agencies = Record<(typeof roles)[number], Gateway>;

export async function setUp(stage: Stage): Promise<Agencies> {
  const agencies = await stage.cast(roles, nameOf);
  const { service, statistics } = agencies;
  for (const { name, publisher } of topics) {
    await stage.createChannel(service, { name, moderation: 'none' });
    await service.subscriptions.set(name, agencies[publisher].member, { right: 'write' });
    await service.subscriptions.set(name, statistics.member, { fields: ['date'] });
  }
  say('service', `opens ${topics.length} topics, each with one authorised publisher`);
  say('service', 'lets statistics read all of them, but only the field date');
  await service.extensions.enable(changeOfAddress, 'history');
  await admitSubscribers(agencies);
  return agencies;
}

async function admitSubscribers({ service, city, library, 'pension-fund': fund }: Agencies): Promise<void> {
  await service.subscriptions.set(changeOfAddress, city.member, {
    imposedFilter: { condition: 'json.address.town == "Leeds"' },
  });
  say('service', 'lets the city read changes of address, but only those in Leeds');

  await service.subscriptions.set(changeOfAddress, library.member, {
    fields: ['person', 'address.postcode'],
  });
  await library.subscriptions.set(changeOfAddress, library.member, { filter: { types: ['move.permanent'] } });
  say('library', 'may see person and postcode, and itself asks for permanent moves only');

  const request = await fund.subscriptions.ask(firstNoticeOfDeath);
  await service.requests.approve(request.id);
  await fund.subscriptions.set(firstNoticeOfDeath, fund.member, {
    filter: { condition: 'xml.number("/d:death/d:age") >= 66', namespaces: { d: 'urn:example:death' } },
  });
  say('pension-fund', 'is admitted to first notices of death, and asks for those aged 66 or more');
}
