import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateTracking1798848000004 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }
}
