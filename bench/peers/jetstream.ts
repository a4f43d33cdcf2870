import { randomUUID } from 'node:crypto';
import {
  AckPolicy,
  connect,
  type ConsumerMessages,
  type JsMsg,
  type NatsConnection,
  StorageType,
} from 'nats';
import type { NatsServer } from '../../cli/launcher/index.js';
import type { Contender } from '../workload.js';

/** Twice the driver's window, because the client asks for more only once a part is used up. */
const credit = 4000;

/** NATS JetStream with file storage, which confirms before it syncs to disk, and a durable consumer each. */
export function jetstream({ address, token }: NatsServer): Contender {
  const open = (): Promise<NatsConnection> => connect({ servers: address, token, noAsyncTraces: true });
  return {
    name: 'JetStream',
    async open({ subscribers, onMessage }) {
      const stream = `bench-${randomUUID()}`;
      const publisher = await open();
      const { streams, consumers } = await publisher.jetstreamManager();
      await streams.add({ name: stream, subjects: [stream], storage: StorageType.File });
      const readers: { connection: NatsConnection; messages: ConsumerMessages }[] = [];
      for (let subscriber = 0; subscriber < subscribers; subscriber++) {
        const name = `subscriber-${subscriber}`;
        await consumers.add(stream, {
          durable_name: name,
          ack_policy: AckPolicy.All,
          max_ack_pending: credit,
        });
        const connection = await open();
        const messages = await consume(connection, stream, name, (body) => onMessage(subscriber, body));
        readers.push({ connection, messages });
      }
      const client = publisher.jetstream({ timeout: 30_000 });
      return {
        async send(body) {
          await client.publish(stream, body);
        },
        async close() {
          for (const { messages } of readers) messages.stop();
          await streams.delete(stream);
          await Promise.all([publisher.close(), ...readers.map(({ connection }) => connection.close())]);
        },
      };
    },
  };
}

/** One acknowledgement covers all the messages handled in a turn of the event loop. */
async function consume(
  connection: NatsConnection,
  stream: string,
  name: string,
  onBody: (body: Uint8Array) => void,
): Promise<ConsumerMessages> {
  let latest: JsMsg | undefined;
  const flush = (): void => {
    latest?.ack();
    latest = undefined;
  };
  const consumer = await connection.jetstream().consumers.get(stream, name);
  return consumer.consume({
    max_messages: credit,
    callback: (message) => {
      onBody(message.data);
      if (!latest) setImmediate(flush);
      latest = message;
    },
  });
}
