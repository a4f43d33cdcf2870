import { describe, expect, test } from '@jest/globals';
import { DataSource, EntitySchema } from 'typeorm';
import type { Message } from '../../sdk/index.js';
import { inbox, outbox } from '../../sdk/postgres/index.js';
import { wired } from '../faults/proxies.js';
import { collect } from '../faults/scene.js';
import { all, eventually } from '../support/waiting.js';
import { type Office, useOffices } from './outbox-office.js';

const { system, open, onEnd } = useOffices();

/** Here the database is the reader's, and has a table for the effects of its handlers. */
async function openReader() {
  const office = await open({ bare: true });
  await office.rows('CREATE TABLE effects (id serial PRIMARY KEY, text text)');
  return office;
}

const file = (message: Pick<Message, 'text'>, client: { query(text: string, values: unknown[]): unknown }) =>
  client.query('INSERT INTO effects (text) VALUES ($1)', [message.text()]);

const expectEffects = (office: Office, texts: string[]) =>
  eventually(async () =>
    expect((await office.rows('SELECT text FROM effects ORDER BY id')).map(({ text }) => text)).toEqual(
      texts,
    ),
  );

const untilDeadLetters = ({ reader, channel }: Office, count: number) =>
  eventually(async () => {
    const letters = await all(reader.deadLetters.list(channel, reader.member));
    expect(letters).toHaveLength(count);
    return letters;
  });

describe('an inbox', () => {
  test.concurrent('handles a message once although its acknowledgement is lost', async () => {
    const office = await openReader();
    const { wire, url } = await wired(system.url);
    const first = await system.connect(office.reader.member, url);
    await inbox(first, office.pool).receive(office.channel, (message, client) => {
      wire.blackHole();
      return file(message, client);
    });
    const { id } = await office.sender.send(office.channel, 'one');
    await expectEffects(office, ['one']);
    expect((await office.sender.track(id)).recipients).toMatchObject([{ status: 'delivered' }]);
    void first.close({ timeoutMs: 0 });
    wire.cut();
    wire.restore();

    await inbox(office.reader, office.pool).receive(office.channel, file);
    await office.sender.send(office.channel, 'two');
    await expectEffects(office, ['one', 'two']);
    await eventually(async () =>
      expect((await office.sender.track(id)).recipients).toMatchObject([{ status: 'acknowledged' }]),
    );
  });

  test.concurrent.each(['pg', 'TypeORM'])(
    'commits writes, record and reply together, or none of them, with %s',
    async (kind) => {
      const office = await openReader();
      const Effect = new EntitySchema<{ id: number; text: string }>({
        name: 'effects',
        columns: { id: { type: Number, primary: true, generated: true }, text: { type: String } },
      });
      const source = await new DataSource({
        type: 'postgres',
        url: office.url,
        entities: [Effect],
      }).initialize();
      onEnd(() => source.destroy());
      const database = kind === 'pg' ? office.pool : source;
      const errors: unknown[] = [];
      await inbox(office.reader, database).receive(
        office.channel,
        async (message, transaction) => {
          await ('save' in transaction
            ? transaction.save(Effect, { text: message.text() })
            : file(message, transaction));
          await outbox(transaction).reply(message, `${message.text()}, attempt ${message.attempt}`);
          if (message.attempt > 1) return;
          if (message.text() === 'throws') throw new Error('Not yet');
          if (message.text() === 'retries') message.retry('Not yet');
          if (message.text() === 'swallows') await transaction.query('SELECT 1 / 0').catch(() => undefined);
          if (message.text() === 'acknowledges') await message.acknowledge();
        },
        { onError: (error) => errors.push(error), concurrency: 4 },
      );
      await office.relay(database, office.reader);
      const replies = await collect(office.sender, office.sender.mailbox);
      const texts = ['acknowledges', 'retries', 'swallows', 'throws'];
      for (const text of texts) await office.sender.ask(office.channel, text, { correlationId: text });

      await eventually(() => expect(replies).toHaveLength(4));
      expect(replies.map((reply) => `${reply.correlationId}: ${reply.text()}`).sort()).toEqual(
        texts.map((text) => `${text}: ${text}, attempt 2`),
      );
      expect(await office.rows('SELECT text FROM effects ORDER BY text')).toEqual(
        texts.map((text) => ({ text })),
      );
      expect(errors).toHaveLength(3);
    },
  );

  test.concurrent('answers a caller who is waiting, with a result or an error', async () => {
    const office = await openReader();
    await inbox(office.reader, office.pool).receive(office.channel, (request, client) =>
      outbox(client).reply(request, `No ${request.text()}`, { error: request.text() === 'licence' }),
    );
    await office.relay(office.pool, office.reader);
    expect((await office.sender.request(office.channel, 'objection')).text()).toBe('No objection');
    await expect(office.sender.request(office.channel, 'licence')).rejects.toMatchObject({
      code: 'provider_error',
      message: expect.stringContaining('No licence'),
    });
  });

  test.concurrent(
    'undoes a rejected message and handles its redrive, but not the replay of one that it has handled',
    async () => {
      const office = await openReader();
      const { reader, sender, channel } = office;
      await sender.extensions.enable(channel, 'history');
      await inbox(reader, office.pool).receive(channel, async (message, client) => {
        await file(message, client);
        if (message.text() === 'refused' && !message.redriven) await message.reject('Not now');
      });
      for (const text of ['refused', 'taken']) await sender.send(channel, text);
      await untilDeadLetters(office, 1);
      await expectEffects(office, ['taken']);
      await reader.deadLetters.redrive(channel, reader.member, { all: true });
      await expectEffects(office, ['taken', 'refused']);

      // As after a restore of the database, which has lost the one and kept the other.
      await office.rows(`DELETE FROM effects WHERE text = 'taken';
      DELETE FROM quayside_app.inbox WHERE handled_at = (SELECT min(handled_at) FROM quayside_app.inbox)`);
      await reader.history.replay(channel, { from: 1 });
      await expectEffects(office, ['refused', 'taken']);
    },
  );

  test.concurrent(
    'prunes old records, and then makes a dead letter of a repeat that it cannot judge',
    async () => {
      const office = await openReader();
      const { reader, sender, channel } = office;
      await sender.extensions.enable(channel, 'history');
      const before = await inbox(reader, office.pool).receive(channel, file);
      const old = await sender.send(channel, 'old');
      await expectEffects(office, ['old']);
      await before.close();
      await office.rows(`UPDATE quayside_app.inbox SET handled_at = now() - interval '31 days'`);

      await inbox(reader, office.pool).receive(channel, file);
      const recent = await sender.send(channel, 'recent');
      await eventually(async () =>
        expect(await office.rows('SELECT message_id FROM quayside_app.inbox')).toEqual([
          { message_id: recent.id },
        ]),
      );
      await reader.history.replay(channel, { from: 1 });
      expect(await untilDeadLetters(office, 1)).toMatchObject([
        { id: old.id, reason: expect.stringContaining('cannot tell') },
      ]);
      await expectEffects(office, ['old', 'recent']);
    },
  );
});
