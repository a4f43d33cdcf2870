import type { Tour } from '../documented-client.js';

export async function tourReplies({ call, params, scene: { reader, sender: owner } }: Tour) {
  Object.assign(params, { channel: 'tour-of-replies', member: 'reader', name: 'reader' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});

  for (const [id, place] of [
    ['request', ''],
    ['gather', ''],
    ['ask', ''],
    ['requestOfMember', 'InMailbox'],
    ['askOfMember', 'InMailbox'],
  ]) {
    // A receiver that has called lately counts as a provider.
    const { messages: earlier } = await call(reader, `receive${place}`, { max: 1000 });
    await call(reader, `acknowledge${place}`, { receipts: earlier.map(({ receipt }) => receipt) });
    const asking = call(owner, id, undefined, { body: 'Is it open?' });
    for (let isAnswered = false; !isAnswered;) {
      const { messages } = await call(reader, `receive${place}`, { waitSeconds: 10 });
      for (const message of messages.filter(({ request }) => request)) {
        params.id = message.id;
        await call(reader, 'reply', undefined, { body: 'It is' });
        isAnswered = true;
      }
      await call(reader, `acknowledge${place}`, { receipts: messages.map(({ receipt }) => receipt) });
    }
    await asking;
  }
}
