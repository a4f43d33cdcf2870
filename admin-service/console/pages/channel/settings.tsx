import type { VNode } from 'preact';
import Type from 'typebox';
import { type Channel, ChannelChange } from '../../../../sdk/protocol/api/channels.js';
import { Identifier } from '../../../../sdk/protocol/api/common.js';
import { changesOf, editable } from '../../forms/schema.js';
import { path, withQuery } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { go } from '../../state/navigation.js';
import { useViewer } from '../../state/viewer.js';
import { ask } from '../../ui/dialog.js';
import { Card } from '../../ui/page.js';
import { Facts } from '../../ui/values.js';
import { duration } from '../../ui/wording.js';

const addressOf = ({ name }: Channel, force?: true): string =>
  withQuery(path`/v1/channels/${name}`, { force });

export function Settings({ channel, isOwner }: { channel: Channel; isOwner: boolean }): VNode {
  const actions = useViewer().mayAct && (
    <>
      {isOwner && <button onClick={() => change(channel)}>Change settings</button>}
      <button onClick={() => handOver(channel)}>Hand over</button>
      <button class="danger" onClick={() => destroy(channel)}>
        Destroy
      </button>
    </>
  );
  return (
    <Card title="Settings" actions={actions}>
      <Facts
        facts={{
          Moderation: channel.moderation,
          Collecting: channel.collecting ? 'yes' : 'no',
          'Allow unread': channel.allowUnread ? 'yes' : 'no',
          'Remind after': duration(channel.remindAfterSeconds),
          'Stall after': duration(channel.stallAfterSeconds),
        }}
      />
    </Card>
  );
}

function change(channel: Channel): void {
  const schema = {
    ...Type.Omit(ChannelChange, ['owner']),
    required: ['moderation', 'remindAfterSeconds', 'stallAfterSeconds'],
  };
  const initial = editable(schema, channel);
  ask({
    title: 'Change settings',
    schema,
    initial,
    verb: 'Save',
    async run(values) {
      await call(
        'PUT',
        addressOf(channel),
        changesOf(initial, { ...values, description: values.description ?? '' }),
      );
      return 'The settings are in force';
    },
  });
}

function handOver(channel: Channel): void {
  ask({
    title: `Hand ${channel.name} over`,
    text: 'The new owner decides on its rights and held messages from then on.',
    schema: Type.Object({ owner: Identifier }),
    verb: 'Hand over',
    isDestructive: true,
    run: (heir, force) => call('PUT', addressOf(channel, force), heir),
  });
}

function destroy(channel: Channel): void {
  ask({
    title: `Destroy ${channel.name}`,
    text: 'All of its subscriptions and extensions end. This cannot be undone.',
    verb: 'Destroy',
    isDestructive: true,
    async run(_values, force) {
      await call('DELETE', addressOf(channel, force));
      go('#/channels');
      return `Destroyed ${channel.name}`;
    },
  });
}
