/** Numbers the messages of each case, on whichever of its channels, and lets so many pass. */
export default {
  name: 'ration',
  summary: 'Rations cases',
  kind: 'process',
  settings: {
    type: 'object',
    properties: { most: { type: 'integer' }, channels: { type: 'array', items: { type: 'string' } } },
    required: ['most'],
    additionalProperties: false,
  },
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: { most: 2 } }],
  governs: ({ channels = [] }) => channels,
  publish({ correlationId }, { settings, state }) {
    const number = 1 + (state.get(`case:${correlationId}`) ?? 0);
    if (number > settings.most) return { reject: 'The case has had its share' };
    state.set(`case:${correlationId}`, number);
    return { mark: number };
  },
};
