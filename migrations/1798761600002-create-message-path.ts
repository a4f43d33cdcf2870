import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Times of sending are milliseconds since 1970, as in parcels. The busiest tables go without foreign keys. */
export class CreateMessagePath1798761600002 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE channel_heads (
        channel_id integer PRIMARY KEY REFERENCES channels,
        lane integer NOT NULL,
        last_sequence bigint NOT NULL DEFAULT 0,
        confirmed_through bigint NOT NULL DEFAULT 0,
        reminded_at timestamptz,
        dismantled boolean NOT NULL DEFAULT false
      ) WITH (fillfactor = 50);

      -- A row says what became of a run of one sender's messages. The latest row about a message counts.
      CREATE TABLE journal (
        position bigserial PRIMARY KEY,
        channel_id integer NOT NULL,
        sender_id integer NOT NULL,
        stream text COLLATE "C" NOT NULL,
        number bigint NOT NULL,
        count integer NOT NULL,
        is_arrival boolean NOT NULL,
        status text NOT NULL,
        sequence bigint,
        outcome json NOT NULL,
        headers json NOT NULL,
        parcel bytea,
        attachments text[],
        redriven_to integer,
        sent_at bigint NOT NULL,
        expires_at bigint,
        recorded_at timestamptz NOT NULL DEFAULT now()
      );
      ALTER TABLE journal ALTER parcel SET STORAGE EXTERNAL;
      CREATE INDEX ON journal (stream, number);
      CREATE INDEX ON journal (recorded_at);
      CREATE INDEX ON journal (channel_id, sequence) WHERE parcel IS NOT NULL;
      CREATE UNIQUE INDEX ON journal (channel_id, sequence) WHERE sequence IS NOT NULL;
      CREATE INDEX ON journal USING gin (attachments) WHERE attachments IS NOT NULL;
      CREATE INDEX ON journal (expires_at) WHERE expires_at IS NOT NULL;

      CREATE TABLE idempotency_keys (
        key_hash text COLLATE "C" NOT NULL,
        message_id text COLLATE "C" NOT NULL,
        stream text COLLATE "C" NOT NULL,
        number bigint NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (key_hash, message_id)
      );
      CREATE INDEX ON idempotency_keys (created_at);

      -- A message waits here for approval (not approved), behind a held one (no due time), for its time,
      -- or, once it has a sequence, for RabbitMQ to confirm its fan-out.
      CREATE TABLE pending (
        position bigserial PRIMARY KEY,
        channel_id integer NOT NULL,
        message_id text COLLATE "C" NOT NULL,
        sender_id integer NOT NULL,
        stream text COLLATE "C" NOT NULL,
        number bigint NOT NULL,
        sent_at bigint NOT NULL,
        expires_at bigint,
        header json NOT NULL,
        body bytea NOT NULL,
        approved boolean NOT NULL,
        due_at timestamptz,
        redriven_to integer,
        sequence bigint
      );
      CREATE INDEX ON pending (channel_id, position);
      CREATE INDEX ON pending (channel_id, sender_id, position) WHERE due_at IS NULL;
      CREATE INDEX ON pending (channel_id, sequence) WHERE sequence IS NOT NULL;
      CREATE INDEX ON pending (due_at) WHERE due_at IS NOT NULL;
      CREATE INDEX ON pending (expires_at) WHERE expires_at IS NOT NULL;
      CREATE INDEX ON pending (message_id);
      CREATE INDEX ON pending (sender_id) WHERE due_at IS NULL;

      -- One unbroken time during which a member may read a channel, with its cursor.
      CREATE TABLE readers (
        id serial PRIMARY KEY,
        channel_id integer NOT NULL REFERENCES channels,
        member_id integer NOT NULL REFERENCES members,
        first_sequence bigint NOT NULL,
        last_sequence bigint,
        settled_through bigint NOT NULL,
        settled_above json NOT NULL DEFAULT '[]',
        handed_through bigint NOT NULL,
        failures json NOT NULL DEFAULT '{}',
        stall_noticed_at timestamptz,
        ended_at timestamptz,
        end_reason text,
        dismantled boolean NOT NULL DEFAULT false
      ) WITH (fillfactor = 50);
      CREATE INDEX ON readers (channel_id, member_id);
      CREATE INDEX ON readers (ended_at) WHERE ended_at IS NOT NULL AND NOT dismantled;

      -- The id is the JSON array of extension, scope and key.
      CREATE TABLE extension_state (
        id text COLLATE "C" PRIMARY KEY,
        version bigint NOT NULL,
        json text
      );

      CREATE TABLE queue_states (
        name text PRIMARY KEY,
        is_proven boolean NOT NULL,
        condemned_at timestamptz
      );

      CREATE TABLE parked_parcels (
        reader_id integer NOT NULL REFERENCES readers,
        first_sequence bigint NOT NULL,
        last_sequence bigint NOT NULL,
        parcel bytea NOT NULL,
        PRIMARY KEY (reader_id, first_sequence, last_sequence)
      );

      -- Messages that were settled for a reader without being acknowledged. A dead letter keeps its message.
      CREATE TABLE non_deliveries (
        position bigserial PRIMARY KEY,
        reader_id integer NOT NULL REFERENCES readers,
        sequence bigint NOT NULL,
        count integer NOT NULL,
        status text NOT NULL,
        reason text NOT NULL,
        message_id text COLLATE "C",
        stamps json,
        body bytea,
        attempts integer,
        error text,
        ended_at timestamptz NOT NULL DEFAULT now(),
        UNIQUE (reader_id, sequence)
      );
      CREATE INDEX ON non_deliveries (reader_id, position) WHERE status = 'dead-lettered';
      CREATE INDEX ON non_deliveries (message_id) WHERE status = 'dead-lettered';

      -- An attachment has its checksum once the upload is complete.
      CREATE TABLE attachments (
        id text PRIMARY KEY,
        uploader_id integer NOT NULL REFERENCES members,
        size bigint NOT NULL DEFAULT 0,
        sha256 text,
        used_at timestamptz NOT NULL DEFAULT now()
      );
      CREATE INDEX ON attachments (uploader_id);

      CREATE TABLE attachment_chunks (
        attachment_id text NOT NULL REFERENCES attachments ON DELETE CASCADE,
        place integer NOT NULL,
        bytes bytea NOT NULL,
        PRIMARY KEY (attachment_id, place)
      );
      -- Documents and scans are mostly compressed already.
      ALTER TABLE attachment_chunks ALTER bytes SET STORAGE EXTERNAL;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP TABLE attachment_chunks, attachments, non_deliveries, parked_parcels, queue_states, readers, pending,
        extension_state, idempotency_keys, journal, channel_heads
    `);
  }
}
