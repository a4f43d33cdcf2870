import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateResources1798848000001 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The row outlives its versions, and then has no owner. So NAME:VERSION never means two things, and can be cached.
      CREATE TABLE resources (
        id serial PRIMARY KEY,
        key text NOT NULL UNIQUE,
        name text NOT NULL,
        owner_id integer REFERENCES members,
        last_version integer NOT NULL
      );
      CREATE INDEX ON resources (owner_id, id);

      CREATE TABLE resource_versions (
        resource_id integer NOT NULL REFERENCES resources,
        version integer NOT NULL,
        kind text NOT NULL,
        entry text NOT NULL,
        size integer NOT NULL,
        sha256 text NOT NULL,
        gzipped_upload bytea NOT NULL,
        compiled bytea NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (resource_id, version)
      );
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE resource_versions, resources');
  }
}
