import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateHistory1798848000003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }
}
