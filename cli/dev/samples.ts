import type { Secrets } from './settings.js';

export const sampleSender = 'sample-sender';
export const sampleReceiver = 'sample-receiver';
export const sampleChannel = 'sample-channel';

export interface Samples {
  /** Absent if the administrator's password has been changed. */
  adminPassword?: string;
  /** Why the samples cannot be used, if they cannot. */
  obstacle?: string;
}

interface Login {
  name: string;
  password: string;
}

class Refusal extends Error {}

/**
 * Adds whichever samples are missing. What the user has changed since the last start (a password, say) may
 * make the gateway refuse, and that must not keep it from running.
 */
export async function addSamples(url: string, givenPassword: string, secrets: Secrets): Promise<Samples> {
  const adminPassword = await workingAdminPassword(url, [givenPassword, secrets.firstAdminPassword]);
  const sender = { name: sampleSender, password: secrets.senderPassword };
  const receiver = { name: sampleReceiver, password: secrets.receiverPassword };
  try {
    if (adminPassword !== undefined) {
      const admin = { name: 'admin', password: adminPassword };
      await call('POST', `${url}/v1/members`, sender, admin);
      await call('POST', `${url}/v1/members`, receiver, admin);
    }
    await call('POST', `${url}/v1/channels`, { name: sampleChannel }, sender);
    await call('PUT', `${url}/v1/channels/${sampleChannel}/subscriptions/${sampleReceiver}`, {}, sender);
    await call('POST', `${url}/v1/sessions`, receiver);
    return { adminPassword };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { adminPassword, obstacle: error.message };
  }
}

async function workingAdminPassword(url: string, candidates: string[]): Promise<string | undefined> {
  for (const password of new Set(candidates)) {
    try {
      await call('POST', `${url}/v1/sessions`, { name: 'admin', password });
      return password;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return undefined;
}

async function call(method: string, url: string, body: object, login?: Login): Promise<void> {
  const headers = new Headers({ 'Content-Type': 'application/json' });
  if (login) {
    headers.set(
      'Authorization',
      `Basic ${Buffer.from(`${login.name}:${login.password}`).toString('base64')}`,
    );
  }
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  const answer = await response.text();
  if (response.ok) return;
  const { code, detail } = JSON.parse(answer) as { code: string; detail?: string };
  if (code === 'already_exists') return;
  const message = `${method} ${new URL(url).pathname} answered ${response.status}: ${detail ?? code}`;
  throw response.status < 500 ? new Refusal(message) : new Error(message);
}
