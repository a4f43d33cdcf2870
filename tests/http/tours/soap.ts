import { envelope } from '../../soap/wire.js';
import type { Tour } from '../documented-client.js';

export async function tourSoap({ call, params, scene: { sender: owner, stranger } }: Tour) {
  Object.assign(params, { channel: 'tour-of-soap', member: 'reader', name: 'sender' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});
  for (const id of ['getWsdl', 'getWsdlOfMember']) await call(stranger, id, undefined, { query: 'wsdl' });

  const posted = { body: envelope('<ping/>'), headers: { 'content-type': 'text/xml' } };
  for (const id of ['sendSoap', 'sendSoapToMember']) await call(owner, id, undefined, posted);
  // Nobody answers, so these end in a fault.
  for (const id of ['requestSoap', 'requestSoapOfMember'])
    await call(owner, id, undefined, { ...posted, query: 'timeoutSeconds=0.01' });
}
