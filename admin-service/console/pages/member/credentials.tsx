import type { ComponentChildren, VNode } from 'preact';
import type { TSchema } from 'typebox';
import * as api from '../../../../sdk/protocol/api/credentials.js';
import type { Member } from '../../../../sdk/protocol/api/members.js';
import { possessionStatement } from '../../../../sdk/protocol/possession.js';
import { path } from '../../state/addresses.js';
import { call } from '../../state/api.js';
import { useViewer } from '../../state/viewer.js';
import { ask, reveal } from '../../ui/dialog.js';
import { Card } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable } from '../../ui/table.js';
import { Status, Time } from '../../ui/values.js';

const additions = [
  { title: 'New API key', segment: 'api-keys', schema: api.NewApiKey },
  { title: 'Add a certificate', segment: 'certificates', schema: api.NewCertificate, explain: howToSign },
  { title: 'Add an OIDC subject', segment: 'oidc-subjects', schema: api.NewSubject },
];

export function Credentials({
  member: { name, status },
  isSelf,
}: {
  member: Member;
  isSelf: boolean;
}): VNode {
  const { isAdministrator } = useViewer();
  const mayAdd = isSelf || (isAdministrator && status === 'invited');
  const actions = additions.map(({ title, segment, schema, explain }) => (
    <button onClick={() => issue(title, schema, path`/v1/members/${name}/${segment}`, explain?.(name))}>
      {title}
    </button>
  ));
  return (
    <Card
      title="Credentials"
      hint="Give each application its own, so that one can be revoked alone."
      actions={mayAdd && actions}
    >
      <PagedTable<api.Credential>
        path={path`/v1/members/${name}/credentials`}
        empty={<Empty title="No credentials" />}
        columns={{
          Name: (credential) => credential.name,
          Kind: ({ kind }) => kind,
          Identifier: ({ identifier }) => <code>{identifier}</code>,
          Status: (credential) => <Status is={credential.status} />,
          Expires: ({ expiresAt }) => (expiresAt ? <Time at={expiresAt} /> : 'Never'),
          'Last used': ({ lastUsedAt }) => (lastUsedAt ? <Time at={lastUsedAt} /> : 'Never'),
          Actions: (credential) => {
            const address = path`/v1/members/${name}/credentials/${credential.id}`;
            if (credential.status !== 'active') return null;
            return (
              <>
                {mayAdd && credential.kind === 'api-key' && (
                  <button
                    onClick={() => issue(`Rotate ${credential.name}`, api.KeyRotation, `${address}/rotate`)}
                  >
                    Rotate
                  </button>
                )}
                {(isSelf || isAdministrator) && (
                  <button class="danger" onClick={() => revoke(credential, address)}>
                    Revoke
                  </button>
                )}
              </>
            );
          },
        }}
      />
    </Card>
  );
}

function howToSign(member: string): VNode {
  const quoted = `'${possessionStatement(member).replaceAll("'", `'\\''`)}'`;
  return (
    <>
      A signature shows that the certificate is yours. For an RSA or ECDSA key, this prints it:{' '}
      <code>printf %s {quoted} | openssl dgst -sha256 -sign key.pem | base64</code>
    </>
  );
}

function issue(title: string, schema: TSchema, address: string, text?: ComponentChildren): void {
  ask({
    title,
    text,
    schema,
    verb: 'Save',
    async run(values) {
      const { key } = await call<Partial<api.IssuedKey>>('POST', address, values as object);
      if (key) reveal('API key', 'The application sends this as its bearer token.', key);
    },
  });
}

function revoke({ name }: api.Credential, address: string): void {
  ask({
    title: `Revoke ${name}`,
    text: 'It stops working at once, and its connections are closed.',
    verb: 'Revoke',
    isDestructive: true,
    run: () => call('DELETE', address),
  });
}
