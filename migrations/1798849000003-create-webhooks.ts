import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateWebhooks1798849000003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- Nothing is sent before retry_at, unless the pause is for the sake of one message that has been settled since.
      CREATE TABLE webhooks (
        reader_id integer PRIMARY KEY REFERENCES readers,
        version bigserial,
        profile json NOT NULL,
        sealed_endpoint text NOT NULL,
        attempts bigint NOT NULL DEFAULT 0,
        failures integer NOT NULL DEFAULT 0,
        failing_since timestamptz,
        retry_at timestamptz,
        retry_sequence bigint
      ) WITH (fillfactor = 50);

      CREATE TABLE webhook_attempts (
        reader_id integer NOT NULL REFERENCES webhooks ON DELETE CASCADE,
        number bigint NOT NULL,
        message_ids text[] NOT NULL,
        started_at timestamptz NOT NULL,
        duration_ms integer,
        status integer,
        outcome text NOT NULL,
        error text,
        PRIMARY KEY (reader_id, number)
      );
      CREATE INDEX ON webhook_attempts (started_at);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE webhook_attempts, webhooks');
  }
}
