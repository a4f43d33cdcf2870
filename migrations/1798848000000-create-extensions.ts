import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateExtensions1798848000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE enabled_extensions (
        id serial PRIMARY KEY,
        channel_id integer NOT NULL REFERENCES channels,
        name text NOT NULL,
        settings json NOT NULL,
        place integer NOT NULL,
        saved_by integer NOT NULL REFERENCES members,
        pins jsonb NOT NULL,
        noticed_lapse text,
        version bigint NOT NULL,
        created_at timestamptz NOT NULL,
        ended_at timestamptz
      );
      CREATE UNIQUE INDEX ON enabled_extensions (channel_id, name) WHERE ended_at IS NULL;
      CREATE INDEX ON enabled_extensions (version);

      -- No extension could be enabled before, so the old table is empty. A version is never used twice,
      -- which lets a deleted key go without a trace. A row without JSON exists only as a transaction's lock.
      DROP TABLE extension_state;
      CREATE SEQUENCE extension_state_versions;
      CREATE TABLE extension_state (
        enabled_id integer NOT NULL,
        key text COLLATE "C" NOT NULL,
        position bigserial,
        version bigint NOT NULL,
        json text,
        wake_at timestamptz,
        PRIMARY KEY (enabled_id, key)
      );
      CREATE INDEX ON extension_state (enabled_id, split_part(key, ':', 1), position);
      CREATE INDEX ON extension_state (enabled_id, wake_at) WHERE wake_at IS NOT NULL;
      CREATE INDEX ON extension_state (wake_at) WHERE wake_at IS NOT NULL;

      -- The stage is the first that the message has yet to pass; the enabled extension is the one that sent it here.
      ALTER TABLE pending
        ADD stage text NOT NULL DEFAULT 'publication',
        ADD enabled_id integer,
        ADD priority smallint NOT NULL DEFAULT 0,
        ADD not_before timestamptz,
        ADD held_by text,
        ADD reason text;
      CREATE INDEX ON pending (channel_id, priority DESC, not_before, position)
        WHERE due_at IS NOT NULL AND sequence IS NULL;

      -- Part of every journal commit. A plan made while the table was empty would read all of it for ever after.
      CREATE FUNCTION forget_confirmed(ids integer[], confirmed bigint[]) RETURNS void AS $$
      BEGIN
        FOR place IN 1 .. cardinality(ids) LOOP
          DELETE FROM pending WHERE channel_id = ids[place] AND sequence <= confirmed[place];
        END LOOP;
      END $$ LANGUAGE plpgsql SET enable_seqscan = off;

      ALTER TABLE journal ADD keep_until timestamptz;
      ALTER TABLE members ADD keys jsonb NOT NULL DEFAULT '[]';
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP FUNCTION forget_confirmed;
      ALTER TABLE members DROP keys;
      ALTER TABLE journal DROP keep_until;
      ALTER TABLE pending DROP stage, DROP enabled_id, DROP priority, DROP not_before, DROP held_by, DROP reason;
      DROP TABLE extension_state, enabled_extensions;
      DROP SEQUENCE extension_state_versions;
      CREATE TABLE extension_state (id text COLLATE "C" PRIMARY KEY, version bigint NOT NULL, json text);
    `);
  }
}
