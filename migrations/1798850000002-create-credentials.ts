import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateCredentials1798850000002 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE credentials (
        id serial PRIMARY KEY,
        member_id integer NOT NULL REFERENCES members,
        kind text NOT NULL,
        name text NOT NULL,
        lookup text NOT NULL,
        identifier text NOT NULL,
        issuer_id integer NOT NULL REFERENCES members,
        expires_at timestamptz,
        is_replaced boolean NOT NULL,
        last_used_at timestamptz,
        version bigint NOT NULL,
        created_at timestamptz NOT NULL,
        ended_at timestamptz
      );
      CREATE UNIQUE INDEX ON credentials (lookup) WHERE ended_at IS NULL;
      CREATE INDEX ON credentials (member_id, id);
      CREATE INDEX ON credentials (version);
      CREATE INDEX ON credentials (least(ended_at, expires_at));

      CREATE TABLE expiry_warnings (
        subject text,
        days integer,
        expires_at timestamptz NOT NULL,
        PRIMARY KEY (subject, days)
      );

      ALTER TABLE sessions ADD credential_id integer REFERENCES credentials ON DELETE CASCADE;
      CREATE INDEX ON sessions (credential_id) WHERE credential_id IS NOT NULL;

      ALTER TABLE channels ADD deputy_ids jsonb NOT NULL DEFAULT '[]';
      CREATE INDEX ON channels USING gin (deputy_ids);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE channels DROP deputy_ids;
      ALTER TABLE sessions DROP credential_id;
      DROP TABLE expiry_warnings, credentials;
    `);
  }
}
