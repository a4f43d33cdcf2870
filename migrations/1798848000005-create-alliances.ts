import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateAlliances1798848000005 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }
}
