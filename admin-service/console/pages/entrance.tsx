import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import Type from 'typebox';
import * as api from '../../../sdk/protocol/api/members.js';
import { Fields } from '../forms/fields.js';
import { Form } from '../forms/form.js';
import type { Values } from '../forms/schema.js';
import icon from '../icon.svg';
import { call, token } from '../state/api.js';
import { Page } from '../ui/page.js';
import { perform } from '../ui/toast.js';

async function logIn(path: string, credentials: Values): Promise<void> {
  token.set((await call<api.Session>('POST', path, credentials)).token);
}

const ways = {
  'Log in': {
    schema: Type.Pick(api.Credentials, ['name', 'password']),
    submit: (credentials: Values) => logIn('/v1/sessions', credentials),
  },
  'Accept an invitation': {
    schema: api.InvitationAcceptance,
    async submit(acceptance: Values): Promise<void> {
      const { name } = await call<api.Member>('POST', '/v1/invitations/accept', acceptance);
      await logIn('/v1/sessions', { name, password: acceptance.password });
    },
  },
  'Ask to be registered': {
    schema: api.RegistrationRequest,
    async submit(wish: Values): Promise<string> {
      await call('POST', '/v1/visitor/registrations', wish);
      return 'An administrator will decide on your request';
    },
  },
};
type Way = keyof typeof ways;

/** It leaves the address alone, so a link still leads to its page after logging in. */
export function Entrance(): VNode {
  const [way, setWay] = useState<Way>('Log in');
  return (
    <main class="entrance stack">
      <p class="brand">
        <img src={icon} alt="" />
        Quayside
      </p>
      <div class="card stack">
        <Page title={way} />
        <WayIn key={way} way={way} />
      </div>
      <div class="buttons">
        {(Object.keys(ways) as Way[])
          .filter((other) => other !== way)
          .map((other) => (
            <button class="quiet" onClick={() => setWay(other)}>
              {other}
            </button>
          ))}
        {location.protocol === 'https:' && (
          <button class="quiet" onClick={() => void perform(() => logIn('/v1/sessions/exchange', {}))}>
            Use a client certificate
          </button>
        )}
      </div>
    </main>
  );
}

function WayIn({ way }: { way: Way }): VNode {
  const [values, setValues] = useState<Values>({});
  return (
    <Form verb={way} submit={() => ways[way].submit(values)}>
      <Fields schema={ways[way].schema} values={values} onChange={setValues} />
    </Form>
  );
}
