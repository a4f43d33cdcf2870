import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateTracking1798848000004 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- One verdict on a run of one sender's messages. Their headers are in the journal.
      CREATE TABLE tracking_runs (
        position bigserial PRIMARY KEY,
        channel_id integer NOT NULL,
        sender_id integer NOT NULL,
        stream text COLLATE "C" NOT NULL,
        number bigint NOT NULL,
        count integer NOT NULL,
        status text NOT NULL,
        sequence bigint,
        redriven_to integer,
        decided_by text,
        reason text,
        is_first boolean NOT NULL,
        receipts text,
        rules json,
        at timestamptz(3) NOT NULL,
        is_indexed boolean NOT NULL DEFAULT false
      );
      CREATE INDEX ON tracking_runs (stream, number);
      CREATE INDEX ON tracking_runs (channel_id, sequence) WHERE sequence IS NOT NULL;
      CREATE INDEX ON tracking_runs (position) WHERE NOT is_indexed;
      CREATE INDEX ON tracking_runs (at);

      -- The runs that have a correlation id, or a copy of a message, by a hash of that.
      CREATE TABLE tracking_keys (
        hash bigint NOT NULL,
        run bigint NOT NULL,
        PRIMARY KEY (hash, run)
      );
      CREATE INDEX ON tracking_keys (run);

      -- A reader's cursor as it was last seen, for as long as the reader has tracked messages to settle.
      CREATE TABLE tracking_cursors (
        reader_id integer PRIMARY KEY,
        channel_id integer NOT NULL,
        member_id integer NOT NULL,
        awaited_through bigint NOT NULL,
        handed_through bigint NOT NULL,
        settled json NOT NULL
      ) WITH (fillfactor = 50);
      CREATE INDEX ON tracking_cursors (channel_id);

      -- When a reader was first seen to have been handed a range of sequences, or to have settled it.
      CREATE TABLE tracking_sightings (
        reader_id integer NOT NULL,
        kind text NOT NULL,
        last bigint NOT NULL,
        first bigint NOT NULL,
        at timestamptz(3) NOT NULL,
        PRIMARY KEY (reader_id, kind, last)
      );
      CREATE INDEX ON tracking_sightings (at);

      -- The mailboxes in which replies are looked for, and how far.
      CREATE TABLE tracking_mailboxes (
        member_id integer PRIMARY KEY,
        through bigint NOT NULL,
        needed_at timestamptz NOT NULL
      ) WITH (fillfactor = 50);

      -- Parties and the number needed may be unknown until the message is published.
      CREATE TABLE tracking_conditions (
        id bigserial PRIMARY KEY,
        watcher_id integer NOT NULL,
        channel_id integer NOT NULL,
        message_id text COLLATE "C" NOT NULL,
        stream text COLLATE "C" NOT NULL,
        number bigint NOT NULL,
        correlation_id text COLLATE "C" NOT NULL,
        label text,
        expect text NOT NULL,
        parties integer[],
        needed integer,
        fulfilled_by integer[] NOT NULL DEFAULT '{}',
        published_at timestamptz(3),
        deadline timestamptz(3) NOT NULL,
        review_at timestamptz,
        status text NOT NULL DEFAULT 'open',
        ended_at timestamptz
      );
      CREATE INDEX ON tracking_conditions (watcher_id, id);
      CREATE INDEX ON tracking_conditions (watcher_id, status, id);
      CREATE INDEX ON tracking_conditions (stream, number);
      CREATE INDEX ON tracking_conditions (message_id);
      CREATE INDEX ON tracking_conditions (channel_id) WHERE status = 'open' AND expect = 'acknowledgement';
      CREATE INDEX ON tracking_conditions (correlation_id) WHERE status = 'open' AND expect = 'reply';
      CREATE INDEX ON tracking_conditions (id) WHERE status = 'open' AND cardinality(fulfilled_by) >= needed;
      CREATE INDEX ON tracking_conditions (deadline) WHERE status = 'open';
      CREATE INDEX ON tracking_conditions (review_at) WHERE review_at IS NOT NULL;
      CREATE INDEX ON tracking_conditions (ended_at) WHERE ended_at IS NOT NULL;

      -- The storage quota counts all that waits to be published, not only what is held.
      DROP INDEX pending_sender_id_idx;
      CREATE INDEX pending_sender_id_idx ON pending (sender_id) WHERE sequence IS NULL AND redriven_to IS NULL;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP INDEX pending_sender_id_idx;
      CREATE INDEX pending_sender_id_idx ON pending (sender_id) WHERE due_at IS NULL;
      DROP TABLE tracking_conditions, tracking_mailboxes, tracking_sightings, tracking_cursors, tracking_keys,
        tracking_runs
    `);
  }
}
