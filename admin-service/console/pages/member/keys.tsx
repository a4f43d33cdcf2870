import type { VNode } from 'preact';
import Type from 'typebox';
import { Reason } from '../../../../sdk/protocol/api/common.js';
import { KeyUse, type MemberKey } from '../../../../sdk/protocol/api/keys.js';
import { path } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { useLoad } from '../../state/loading.js';
import { useViewer } from '../../state/viewer.js';
import { ask } from '../../ui/dialog.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { Status, Time } from '../../ui/values.js';

export function Keys({ member, isSelf }: { member: string; isSelf: boolean }): VNode {
  const { isAdministrator, mayAct } = useViewer();
  const base = path`/v1/members/${member}/keys`;
  const keys = useLoad<{ items: MemberKey[] }>(base);
  const register = (): void =>
    ask({
      title: 'Register a public key',
      schema: Type.Object({
        key: Type.String({ description: 'A JWK, a PEM key or a PEM certificate' }),
        use: KeyUse,
      }),
      verb: 'Register',
      run: (key) => call('POST', base, key),
    });
  const revoke = ({ id }: MemberKey): void =>
    ask({
      title: 'Revoke the key',
      text: 'This is for a key that may be in the wrong hands, and cannot be undone.',
      schema: Reason,
      verb: 'Revoke',
      isDestructive: true,
      run: (reason) => call('POST', base + path`/${id}/revoke`, reason),
    });
  const mayRevoke = (isSelf && mayAct) || isAdministrator;
  return (
    <Card
      title="Public keys"
      hint="For channels with signing or encryption."
      actions={isSelf && mayAct && <button onClick={register}>Register a key</button>}
    >
      <Loaded from={keys}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="No keys" />
          ) : (
            <Table
              items={items}
              columns={{
                Id: ({ id }) => <code>{id}</code>,
                Use: ({ use }) => use,
                Status: ({ status }) => <Status is={status} />,
                Registered: ({ registeredAt }) => <Time at={registeredAt} />,
                Actions:
                  mayRevoke &&
                  ((key) =>
                    key.status !== 'revoked' && (
                      <button class="danger" onClick={() => revoke(key)}>
                        Revoke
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
