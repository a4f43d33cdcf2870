import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateTransactions1798850000001 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The decision log. A transaction is finished once it is decided and has no branches left.
      CREATE TABLE transactions (
        id text COLLATE "C" PRIMARY KEY,
        position bigserial,
        initiator_id integer NOT NULL,
        allows_held boolean NOT NULL,
        incarnation integer NOT NULL,
        begun_at timestamptz NOT NULL DEFAULT now(),
        expires_at timestamptz NOT NULL,
        messages integer NOT NULL DEFAULT 0,
        bytes integer NOT NULL DEFAULT 0,
        outcome text,
        decided_at timestamptz,
        decided_incarnation integer,
        cause json,
        finished_at timestamptz
      );
      CREATE INDEX ON transactions (initiator_id) WHERE outcome IS NULL;
      CREATE INDEX ON transactions (position) WHERE finished_at IS NULL;
      CREATE INDEX ON transactions (finished_at) WHERE finished_at IS NOT NULL;

      -- The vote is a digest of the request that gave it. What was sent is noted at the commit.
      CREATE TABLE transaction_participants (
        transaction_id text COLLATE "C" REFERENCES transactions ON DELETE CASCADE,
        member_id integer,
        messages integer NOT NULL DEFAULT 0,
        receipts text[] NOT NULL DEFAULT '{}',
        vote text,
        voted_at timestamptz,
        sent json,
        PRIMARY KEY (transaction_id, member_id)
      );

      -- Only until the decision.
      CREATE TABLE transaction_messages (
        transaction_id text COLLATE "C" REFERENCES transactions ON DELETE CASCADE,
        number integer,
        sender_id integer NOT NULL,
        channel_id integer NOT NULL,
        header json NOT NULL,
        body bytea NOT NULL,
        PRIMARY KEY (transaction_id, number)
      );
      CREATE INDEX ON transaction_messages (sender_id);

      -- Only until its member reports that it has applied the outcome.
      CREATE TABLE transaction_branches (
        id text COLLATE "C" PRIMARY KEY,
        transaction_id text COLLATE "C" NOT NULL REFERENCES transactions,
        member_id integer NOT NULL,
        resource text NOT NULL,
        attempt text,
        UNIQUE (transaction_id, member_id, resource)
      );

      -- Messages whose acknowledgement awaits a transaction's outcome. Written with their reader's cursor.
      CREATE TABLE enlisted_messages (
        reader_id integer,
        sequence bigint,
        transaction_id text COLLATE "C" NOT NULL,
        PRIMARY KEY (reader_id, sequence)
      );
      CREATE INDEX ON enlisted_messages (transaction_id);

      -- A transaction takes idempotency keys without the lane. An interceptor that had just found such a key free
      -- must plan again, which this error has it do; the journal's statement thus needs no check of its own.
      ALTER TABLE idempotency_keys ADD by_transaction boolean;
      CREATE FUNCTION guard_key() RETURNS trigger AS $$
      BEGIN
        IF old.created_at > now() - interval '1 day' THEN
          RAISE 'A transaction has taken the key' USING ERRCODE = 'QL002';
        END IF;
        new.by_transaction := NULL;
        RETURN new;
      END $$ LANGUAGE plpgsql;
      CREATE TRIGGER guard BEFORE UPDATE OF stream ON idempotency_keys
        FOR EACH ROW WHEN (old.by_transaction) EXECUTE FUNCTION guard_key();
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP FUNCTION guard_key CASCADE;
      ALTER TABLE idempotency_keys DROP by_transaction;
      DROP TABLE enlisted_messages, transaction_branches, transaction_messages, transaction_participants, transactions;
    `);
  }
}
