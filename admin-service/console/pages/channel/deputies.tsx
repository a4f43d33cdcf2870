import type { VNode } from 'preact';
import Type from 'typebox';
import { Identifier } from '../../../../sdk/protocol/api/common.js';
import type { Deputy } from '../../../../sdk/protocol/api/credentials.js';
import { path } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { useLoad } from '../../state/loading.js';
import { ask } from '../../ui/dialog.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { perform } from '../../ui/toast.js';
import { MemberLink } from '../../ui/values.js';

export function Deputies({ channel, isOwner }: { channel: string; isOwner: boolean }): VNode {
  const deputies = useLoad<{ items: Deputy[] }>(path`/v1/channels/${channel}/deputies`);
  const addressOf = (member: string): string => path`/v1/channels/${channel}/deputies/${member}`;
  const appoint = (): void =>
    ask({
      title: 'Appoint a deputy',
      schema: Type.Object({ member: Identifier }),
      verb: 'Appoint',
      run: ({ member }) => call('PUT', addressOf(member)),
    });
  return (
    <Card
      title="Deputies"
      hint="A deputy reads, approves and rejects held messages for the owner."
      actions={
        isOwner && (
          <button class="primary" onClick={appoint}>
            Appoint a deputy
          </button>
        )
      }
    >
      <Loaded from={deputies}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="The owner moderates alone" />
          ) : (
            <Table
              items={items}
              columns={{
                Member: ({ member }) => <MemberLink name={member} />,
                Actions:
                  isOwner &&
                  (({ member }) => (
                    <button onClick={() => void perform(() => call('DELETE', addressOf(member)))}>
                      Dismiss
                    </button>
                  )),
              }}
            />
          )
        }
      </Loaded>
    </Card>
  );
}
