import type { MigrationInterface, QueryRunner } from 'typeorm';

/** A trail has its channel's id; that of administrative actions has 0. */
export class CreateAudit1798848000002 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- Events that are yet to be chained. An action under way is open: it is chained only if its outcome never comes.
      CREATE TABLE audit_inbox (
        trail_id integer NOT NULL,
        id bigserial,
        at timestamptz NOT NULL DEFAULT now(),
        open_until timestamptz,
        event text NOT NULL,
        PRIMARY KEY (trail_id, id)
      );

      -- The digests and bodies of an event's messages, and a reason that may quote them.
      -- Erasing bodies and reason is the only change to anything recorded.
      CREATE TABLE audit_contents (
        event_id bigint PRIMARY KEY,
        owner_id integer NOT NULL,
        manifest bytea NOT NULL,
        bodies bytea,
        reason text,
        erased integer[] NOT NULL DEFAULT '{}',
        last_erasure bigint
      );
      -- Compression would cost the send path more than storing does.
      ALTER TABLE audit_inbox ALTER event SET STORAGE EXTERNAL;
      ALTER TABLE audit_contents ALTER manifest SET STORAGE EXTERNAL, ALTER bodies SET STORAGE EXTERNAL;

      CREATE TABLE audit_trails (
        id integer PRIMARY KEY,
        last_position bigint NOT NULL DEFAULT 0,
        last_hash text NOT NULL,
        last_at timestamptz NOT NULL DEFAULT 'epoch',
        aged_through bigint NOT NULL DEFAULT 0,
        hold json
      ) WITH (fillfactor = 50);

      -- A record is kept as the very text that was hashed. The last of those chained together has their checkpoint.
      CREATE TABLE audit_records (
        trail_id integer NOT NULL,
        position bigint NOT NULL,
        at timestamptz NOT NULL,
        event_id bigint,
        record text NOT NULL,
        hash text NOT NULL,
        checkpoint text,
        PRIMARY KEY (trail_id, position)
      );
      ALTER TABLE audit_records ALTER record SET STORAGE EXTERNAL;
      CREATE INDEX ON audit_records (trail_id, at, position);

      CREATE TABLE audit_terms (
        trail_id integer NOT NULL,
        term text COLLATE "C" NOT NULL,
        position bigint NOT NULL,
        PRIMARY KEY (trail_id, term, position)
      );

      CREATE TABLE audit_keys (
        public_key text PRIMARY KEY,
        first_used_at timestamptz NOT NULL DEFAULT now()
      );
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(
      'DROP TABLE audit_keys, audit_terms, audit_records, audit_trails, audit_contents, audit_inbox',
    );
  }
}
