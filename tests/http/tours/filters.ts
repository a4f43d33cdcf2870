import type { Tour } from '../documented-client.js';

export async function tourFilters({ call, params, scene: { reader, sender: owner } }: Tour) {
  Object.assign(params, { channel: 'tour-of-filters', member: 'reader' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', { imposedFilter: { types: ['move'] }, fields: ['address.town'] });
  await call(reader, 'changeSubscription', { filter: { condition: 'json.address.town == "Leeds"' } });
  await call(reader, 'getSubscription');
}
