import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Channel } from '../../../../sdk/protocol/api/channels.js';
import type { AvailableExtension, EnabledExtension } from '../../../../sdk/protocol/api/extensions.js';
import { Fields, FieldsAsJson } from '../../forms/fields.js';
import { Form } from '../../forms/form.js';
import { changesOf, editable, type Schema, type Values } from '../../forms/schema.js';
import { Code } from '../../message/body.js';
import { layOutJson } from '../../message/layout.js';
import { hostPath, path } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { useLoad } from '../../state/loading.js';
import { go } from '../../state/navigation.js';
import { useViewer } from '../../state/viewer.js';
import { ask } from '../../ui/dialog.js';
import { type Breadcrumb, Card, Page } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { useExtensions } from './chain.js';
import { DryRunCard } from './dry-run.js';

const chainAddress = (channel: string): string => path`#/channels/${channel}?tab=Extensions`;

export function ExtensionPage({ channel, name }: { channel: string; name: string }): VNode {
  const viewer = useViewer();
  const { data, error } = useExtensions(channel);
  const host = useLoad<Channel>(path`/v1/channels/${channel}`);
  const extension = data?.available.find((one) => one.name === name);
  const breadcrumbs: Breadcrumb[] = [
    ['Channels', '#/channels'],
    [channel, chainAddress(channel)],
  ];
  return (
    <Page title={name} hint={extension?.summary} breadcrumbs={breadcrumbs}>
      <Loaded from={{ data: host.data && data, error: error ?? host.error }}>
        {({ enabled }) => {
          const present = enabled.find((one) => one.name === name);
          if (!extension) return <Empty title="There is no such extension" />;
          if (host.data?.owner === viewer.name)
            return <Editor channel={channel} extension={extension} chain={enabled} />;
          return (
            <Card title="Settings" hint="Only the owner changes them.">
              {present ? (
                <Code text={JSON.stringify(present.settings)} layOut={layOutJson} />
              ) : (
                <Empty title="It is not enabled" />
              )}
            </Card>
          );
        }}
      </Loaded>
    </Page>
  );
}

interface EditorProps {
  channel: string;
  extension: AvailableExtension;
  chain: EnabledExtension[];
}

function Editor({ channel, extension: { name, settings: schema }, chain }: EditorProps): VNode {
  const present = chain.find((one) => one.name === name);
  const [initial] = useState(editable(schema, present?.settings ?? {}));
  const [values, setValues] = useState<Values>(initial);
  const [isJson, setJson] = useState((schema as Schema).properties === undefined);
  const address = hostPath(channel) + path`/extensions/${name}`;

  async function save(): Promise<string> {
    await call('PUT', address, changesOf(initial, values));
    go(chainAddress(channel));
    return `${name} is in force on ${channel}`;
  }
  const disable = (): void =>
    ask({
      title: `Disable ${name}`,
      text: 'Its settings are not kept.',
      verb: 'Disable',
      isDestructive: true,
      async run() {
        await call('DELETE', address);
        go(chainAddress(channel));
        return `${name} is disabled`;
      },
    });

  const draft = { name, settings: values };
  const proposed = chain.map((one) => (one === present ? draft : { name: one.name, settings: one.settings }));
  return (
    <div class="columns editor">
      <Card
        title="Settings"
        actions={
          <button aria-pressed={isJson} onClick={() => setJson(!isJson)}>
            As JSON
          </button>
        }
      >
        {present?.lapse && <p class="notice bad">{present.lapse}</p>}
        <Form
          verb={present ? 'Save' : 'Enable'}
          submit={save}
          buttons={
            present && (
              <button type="button" class="danger" onClick={disable}>
                Disable
              </button>
            )
          }
        >
          {isJson ? (
            <FieldsAsJson values={values} onChange={setValues} />
          ) : (
            <Fields schema={schema} values={values} onChange={setValues} />
          )}
        </Form>
      </Card>
      <DryRunCard channel={channel} extensions={present ? proposed : [...proposed, draft]} />
    </div>
  );
}
