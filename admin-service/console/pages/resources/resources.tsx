import type { VNode } from 'preact';
import type { Resource, ResourceDetails } from '../../../../sdk/protocol/api/resources.js';
import { path } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { useLoad } from '../../state/loading.js';
import { go } from '../../state/navigation.js';
import { useViewer } from '../../state/viewer.js';
import { ask } from '../../ui/dialog.js';
import { Card, Page } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { PagedTable, Table } from '../../ui/table.js';
import { Facts, MemberLink, Time } from '../../ui/values.js';
import { size } from '../../ui/wording.js';
import { Upload } from './upload.js';

export function ResourcesPage(): VNode {
  return (
    <Page
      title="Resources"
      hint="XML Schemas, JSON Schemas and stylesheets, for the extensions validation and transformation."
    >
      <div class="card">
        <PagedTable<Resource>
          path="/v1/resources"
          limit={25}
          empty={<Empty title="There are no resources" />}
          columns={{
            Name: ({ name }) => <a href={path`#/resources/${name}`}>{name}</a>,
            Kind: ({ kind }) => kind,
            Version: ({ version }) => version,
            Owner: ({ owner }) => <MemberLink name={owner} />,
            Uploaded: ({ createdAt }) => <Time at={createdAt} />,
          }}
        />
      </div>
      {useViewer().mayAct && <Upload />}
    </Page>
  );
}

export function ResourcePage({ name }: { name: string }): VNode {
  const viewer = useViewer();
  const loading = useLoad<ResourceDetails>(path`/v1/resources/${name}`);
  const isOwner = loading.data?.owner === viewer.name;
  const actions = (isOwner || viewer.isAdministrator) && (
    <button class="danger" onClick={() => remove(name)}>
      Delete
    </button>
  );
  return (
    <Page title={name} breadcrumbs={[['Resources', '#/resources']]} actions={loading.data && actions}>
      <Loaded from={loading}>
        {({ kind, owner, versions, usedBy }) => (
          <>
            <Facts facts={{ Kind: kind, Owner: <MemberLink name={owner} /> }} />
            <Card
              title="Versions"
              hint="An extension stays with its version until its settings name another."
            >
              <Table
                items={versions}
                columns={{
                  Version: ({ version }) => version,
                  Entry: ({ entry }) => entry,
                  Size: (version) => size(version.size),
                  Uploaded: ({ createdAt }) => <Time at={createdAt} />,
                  'Used by': ({ version }) =>
                    usedBy
                      .filter((use) => use.version === version)
                      .map(({ channel, extension }) => (
                        <div>
                          <a href={path`#/channels/${channel}/extensions/${extension}`}>
                            {extension} on {channel}
                          </a>
                        </div>
                      )),
                }}
              />
            </Card>
            {isOwner && <Upload existing={name} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function remove(name: string): void {
  ask({
    title: `Delete ${name}`,
    text: 'All of its versions go. This is refused while a channel uses one.',
    verb: 'Delete',
    isDestructive: true,
    async run() {
      await call('DELETE', path`/v1/resources/${name}`);
      go('#/resources');
    },
  });
}
