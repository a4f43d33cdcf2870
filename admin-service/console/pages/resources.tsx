import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Resource, ResourceDetails } from '../../../sdk/protocol/api/resources.js';
import { Form } from '../forms/form.js';
import { Labelled } from '../forms/inputs.js';
import { path } from '../state/addresses.js';
import { call } from '../state/api.js';
import { toBase64 } from '../state/files.js';
import { useLoad } from '../state/loading.js';
import { go } from '../state/navigation.js';
import { useViewer } from '../state/viewer.js';
import { ask } from '../ui/dialog.js';
import { Card, Page } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { PagedTable, Table } from '../ui/table.js';
import { Facts, MemberLink, Time } from '../ui/values.js';
import { size } from '../ui/wording.js';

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
    <Page title={name} trail={[['Resources', '#/resources']]} actions={loading.data && actions}>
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

/** Within a folder that was chosen, files keep their places, so that they find what they import. */
const pathOf = (file: File): string => file.webkitRelativePath.replace(/^[^/]*\//, '') || file.name;

function Upload({ existing }: { existing?: string }): VNode {
  const [name, setName] = useState(existing ?? '');
  const [files, setFiles] = useState<File[]>([]);
  const [entry, setEntry] = useState('');
  function choose({ currentTarget }: { currentTarget: HTMLInputElement }): void {
    const chosen = Array.from(currentTarget.files ?? []);
    setFiles(chosen);
    setEntry(chosen.length === 1 ? chosen.map(pathOf).join() : '');
  }
  async function upload(): Promise<string> {
    if (files.length === 0) throw new Error('Choose files or a folder first');
    const contents = await Promise.all(
      files.map(async (file) => [pathOf(file), await toBase64(file)] as const),
    );
    const saved = await call<Resource>('PUT', path`/v1/resources/${name}`, {
      entry,
      files: Object.fromEntries(contents),
    });
    go(path`#/resources/${saved.name}`);
    return `Version ${saved.version} of ${saved.name} is compiled`;
  }
  return (
    <Card
      title={existing ? 'Upload a new version' : 'Upload a resource'}
      hint="Only an administrator may upload a stylesheet."
    >
      <Form verb="Upload" submit={upload}>
        <div class="fields">
          {!existing && (
            <Labelled label="Name" required>
              {(control) => (
                <input {...control} value={name} onInput={(event) => setName(event.currentTarget.value)} />
              )}
            </Labelled>
          )}
          <Labelled label="Files">
            {(control) => <input {...control} type="file" multiple onChange={choose} />}
          </Labelled>
          <Labelled label="Or a folder">
            {(control) => <input {...control} type="file" {...{ webkitdirectory: true }} onChange={choose} />}
          </Labelled>
          {files.length > 1 && (
            <Labelled label="Entry" hint="The file that imports the others" required>
              {(control) => (
                <select {...control} value={entry} onChange={(event) => setEntry(event.currentTarget.value)}>
                  <option value="">Choose…</option>
                  {files.map(pathOf).map((file) => (
                    <option value={file}>{file}</option>
                  ))}
                </select>
              )}
            </Labelled>
          )}
        </div>
      </Form>
    </Card>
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
