import type { Gateway, Message } from '../../sdk/index.js';
import { password, type System, unique } from '../support/system.js';
import { parse } from './wire.js';

const wsse = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd';

export function usernameToken(name: string, given = password, { type = '', more = '' } = {}) {
  const token = `<Username>${name}</Username><Password${type}>${given}</Password>`;
  return `<Security xmlns="${wsse}" s:mustUnderstand="1"><UsernameToken>${token}</UsernameToken>${more}</Security>`;
}

export function basic(name: string, given = password) {
  return `Basic ${Buffer.from(`${name}:${given}`).toString('base64')}`;
}

export interface Posting {
  type?: string;
  /** Added to the channel's SOAP address. */
  suffix?: string;
  url?: string;
  headers?: Record<string, string>;
  isAnonymous?: boolean;
  signal?: AbortSignal;
}

/** A new channel, on which `owner` posts envelopes and `reader` gets them. */
export async function soapChannel(system: System, owner: Gateway, reader: Gateway) {
  const channel = unique('soap');
  await owner.channels.create({ name: channel });
  await owner.subscriptions.set(channel, reader.member);
  const address = `${system.url}/v1/channels/${channel}/soap`;
  let messages: AsyncGenerator<Message, void> | undefined;

  async function post(body: string | Buffer, posting: Posting = {}) {
    const { type = 'text/xml', suffix = '', url = address + suffix, headers, isAnonymous, signal } = posting;
    const response = await fetch(url, {
      method: 'POST',
      headers: {
        'content-type': type,
        ...(!isAnonymous && { authorization: basic(owner.member) }),
        ...headers,
      },
      body,
      signal,
    });
    const text = await response.text();
    const { Header, Body } = text.startsWith('<')
      ? await parse(text)
      : { Header: undefined, Body: undefined };
    return { status: response.status, headers: response.headers, text, Header, Body, Fault: Body?.Fault };
  }

  async function next() {
    const message = (await (messages ??= reader.messages(channel)).next()).value as Message;
    await message.acknowledge();
    return message;
  }
  return { channel, address, post, next };
}
