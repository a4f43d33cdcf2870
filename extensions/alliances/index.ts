import Type from 'typebox';
import { allianceLimits } from '../../sdk/protocol/api/alliances.js';
import { Identifier, Input } from '../../sdk/protocol/api/common.js';
import { invalid } from '../../sdk/protocol/errors.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import { defineBuiltIn } from '../built-in.js';

/** The step on an alliance's mailbox. The registry enables it, and keeps `allies` to those who have joined. */
export default defineBuiltIn({
  name: 'alliances',
  summary: 'Members who agree to form a group are subscribed, addressed and able to send as one',
  kind: 'member',
  settings: Input({
    allies: Type.Optional(
      Type.Array(Identifier, {
        maxItems: allianceLimits.allies,
        description: "Who gets the alliance's mail. The gateway sets this as members join and leave",
      }),
    ),
  }),
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: { allies: ['fire', 'police'] }, messages: [{ body: 'To all emergency services' }] }],
  readsBody: () => false,
  flows: ({ allies = [] }) => allies.map(mailboxName),

  configure(settings, { channel, owner, directory }) {
    const isSingleMember = directory.channel(channel)?.readers.includes(owner);
    if (isSingleMember) throw invalid('allies', 'must each agree; found an alliance with POST /v1/alliances');
    return settings;
  },

  publish({ sender, marks }, context) {
    const author = marks?.actingMember ?? sender;
    for (const ally of context.settings.allies ?? []) {
      if (ally !== author) context.forward(mailboxName(ally));
    }
    return undefined;
  },
});
