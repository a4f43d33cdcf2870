import { beforeAll } from '@jest/globals';
import type { Gateway, Message } from '../../../sdk/index.js';
import { useSystem } from '../../support/system.js';
import { soapChannel } from '../scene.js';

export const system = useSystem();
export let owner: Gateway;
export let reader: Gateway;

beforeAll(async () => {
  [owner, reader] = await Promise.all([system.member('owner'), system.member('reader')]);
});

export const newChannel = () => soapChannel(system, owner, reader);

export async function servedChannel(handler: (request: Message) => unknown) {
  const scene = await newChannel();
  await reader.serve(scene.channel, handler, { onError: () => {} });
  return scene;
}

export function inspect(request: Message) {
  if (request.text() === 'fail') throw new Error('The inspector is <away>');
  return '<verdict xmlns="urn:permit">granted</verdict>';
}
