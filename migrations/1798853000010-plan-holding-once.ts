import type { MigrationInterface, QueryRunner } from 'typeorm';

/** The function is part of every journal commit, and among many channels would be planned anew for each. */
export class PlanHoldingOnce1798853000010 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER FUNCTION hold_channels SET plan_cache_mode = force_generic_plan');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER FUNCTION hold_channels RESET plan_cache_mode');
  }
}
