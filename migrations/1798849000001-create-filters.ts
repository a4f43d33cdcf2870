import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateFilters1798849000001 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE subscriptions ADD filter json, ADD imposed_filter json, ADD fields json;
      ALTER TABLE readers ADD screening json;
      ALTER TABLE registry ADD id_salt text NOT NULL DEFAULT gen_random_uuid();
      -- A resend is recognised by its id, so ids that have been given out must stay as they are.
      UPDATE registry SET id_salt = '' WHERE EXISTS (SELECT FROM idempotency_keys);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE registry DROP id_salt;
      ALTER TABLE readers DROP screening;
      ALTER TABLE subscriptions DROP filter, DROP imposed_filter, DROP fields;
    `);
  }
}
