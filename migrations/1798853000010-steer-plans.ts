import type { MigrationInterface, QueryRunner } from 'typeorm';

export class SteerPlans1798853000010 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- It is part of every journal commit, and among many channels would be planned anew for each, or read them all.
      ALTER FUNCTION hold_channels SET plan_cache_mode = force_generic_plan
        SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off;

      -- Between vacuums, most pending rows are dead. Only a plain index scan marks them so, and passes them next time.
      ALTER FUNCTION forget_confirmed SET enable_bitmapscan = off;
      CREATE FUNCTION channels_with_due_rows() RETURNS SETOF integer AS $$
        SELECT DISTINCT channel_id FROM (
          SELECT channel_id FROM pending WHERE due_at <= now() AND sequence IS NULL ORDER BY due_at) AS due
      $$ LANGUAGE sql STABLE ROWS 10 SET enable_bitmapscan = off SET enable_seqscan = off SET enable_sort = off;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP FUNCTION channels_with_due_rows;
      ALTER FUNCTION forget_confirmed RESET enable_bitmapscan;
      ALTER FUNCTION hold_channels RESET ALL;
    `);
  }
}
