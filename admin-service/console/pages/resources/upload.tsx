import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Resource } from '../../../../sdk/protocol/api/resources.js';
import { Form } from '../../forms/form.js';
import { Labelled } from '../../forms/inputs.js';
import { path } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { toBase64 } from '../../state/files.js';
import { go } from '../../state/navigation.js';
import { Card } from '../../ui/page.js';

/** Within a folder that was chosen, files keep their places, so that they find what they import. */
const pathOf = (file: File): string => file.webkitRelativePath.replace(/^[^/]*\//, '') || file.name;

export function Upload({ existing }: { existing?: string }): VNode {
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
