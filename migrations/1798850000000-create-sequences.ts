import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateSequences1798850000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The WS-ReliableMessaging sequences whose destination is the gateway.
      CREATE TABLE sequences (
        id text COLLATE "C" PRIMARY KEY,
        member_id integer NOT NULL REFERENCES members,
        acting_member_id integer REFERENCES members,
        channel_id integer NOT NULL REFERENCES channels,
        incarnation integer NOT NULL,
        offered_id text,
        state text NOT NULL DEFAULT 'open',
        received json NOT NULL DEFAULT '[]',
        -- No message up to here is waited for any longer.
        ready_through bigint NOT NULL DEFAULT 0,
        -- These two spare the message path any scan of sequence_messages, which is mostly dead rows.
        forwarded_through bigint NOT NULL DEFAULT 0,
        waiting_bytes bigint NOT NULL DEFAULT 0,
        replies_numbered bigint NOT NULL DEFAULT 0,
        expires_at timestamptz,
        used_at timestamptz NOT NULL DEFAULT now()
      ) WITH (fillfactor = 50);
      CREATE INDEX ON sequences (member_id);

      -- Messages that are acknowledged, and have yet to pass intake.
      CREATE TABLE sequence_messages (
        sequence_id text COLLATE "C" NOT NULL REFERENCES sequences ON DELETE CASCADE,
        number bigint NOT NULL,
        expects text NOT NULL,
        timeout_ms integer NOT NULL,
        header json NOT NULL,
        body bytea NOT NULL,
        weight integer NOT NULL,
        attachments text[],
        stored_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (sequence_id, number)
      ) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

      -- The reply, receipt or fault for a message, for when it is sent again. The ending is null while it is awaited.
      CREATE TABLE sequence_replies (
        sequence_id text COLLATE "C" NOT NULL REFERENCES sequences ON DELETE CASCADE,
        number bigint NOT NULL,
        member_id integer NOT NULL,
        deadline timestamptz NOT NULL,
        ending json,
        body bytea,
        offered_number bigint,
        PRIMARY KEY (sequence_id, number)
      );
      CREATE INDEX ON sequence_replies (member_id);
      CREATE INDEX ON sequence_replies (deadline) WHERE ending IS NULL;

      -- The sequence of which a webhook is the source, and the latest message that was given a number in it.
      CREATE TABLE outbound_sequences (
        reader_id integer PRIMARY KEY REFERENCES webhooks ON DELETE CASCADE,
        scope text NOT NULL,
        position json NOT NULL
      ) WITH (fillfactor = 50);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE outbound_sequences, sequence_replies, sequence_messages, sequences');
  }
}
