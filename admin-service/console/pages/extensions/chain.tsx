import type { VNode } from 'preact';
import type { Page } from '../../../../sdk/protocol/api/common.js';
import type { AvailableExtension, EnabledExtension } from '../../../../sdk/protocol/api/extensions.js';
import { hostPath, path } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { type Loading, useLoad } from '../../state/loading.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { perform } from '../../ui/toast.js';
import { Status } from '../../ui/values.js';
import { DryRunCard } from './dry-run.js';

export function useExtensions(
  channel: string,
): Loading<{ available: AvailableExtension[]; enabled: EnabledExtension[] }> {
  const available = useLoad<Page<AvailableExtension>>('/v1/extensions');
  const enabled = useLoad<Page<EnabledExtension>>(`${hostPath(channel)}/extensions`);
  const data = available.data &&
    enabled.data && { available: available.data.items, enabled: enabled.data.items };
  return { data, error: available.error ?? enabled.error };
}

export function Chain({ channel, isOwner }: { channel: string; isOwner: boolean }): VNode {
  const addressOf = (name: string): string => path`#/channels/${channel}/extensions/${name}`;
  return (
    <Loaded from={useExtensions(channel)}>
      {({ available, enabled }) => {
        const names = enabled.map(({ name }) => name);
        const moveUp = (name: string): Promise<unknown> => {
          const order = names.filter((other) => other !== name).toSpliced(names.indexOf(name) - 1, 0, name);
          return call('PUT', `${hostPath(channel)}/extensions`, { names: order });
        };
        const offered = available.filter(
          ({ name, kind }) => !names.includes(name) && (kind !== 'member' || channel.startsWith('@')),
        );
        return (
          <>
            <Card title="Enabled" hint="Within each stage, a message passes them in this order.">
              {enabled.length === 0 ? (
                <Empty title="No extension is enabled" />
              ) : (
                <Table
                  items={enabled}
                  columns={{
                    Extension: ({ name }) => <a href={addressOf(name)}>{name}</a>,
                    Purpose: ({ name, lapse }) =>
                      lapse ? (
                        <>
                          <Status is="lapsed" /> {lapse}
                        </>
                      ) : (
                        available.find((extension) => extension.name === name)?.summary
                      ),
                    Actions:
                      isOwner &&
                      (({ name }) =>
                        name !== names[0] && (
                          <button
                            aria-label={`Move up ${name}`}
                            onClick={() => void perform(() => moveUp(name))}
                          >
                            Move up
                          </button>
                        )),
                  }}
                />
              )}
            </Card>
            {isOwner && offered.length > 0 && (
              <Card title="Available">
                <ul class="tiles">
                  {offered.map(({ name, summary }) => (
                    <li>
                      <a href={addressOf(name)}>{name}</a>
                      <small>{summary}</small>
                    </li>
                  ))}
                </ul>
              </Card>
            )}
            {isOwner && enabled.length > 0 && <DryRunCard channel={channel} />}
          </>
        );
      }}
    </Loaded>
  );
}
