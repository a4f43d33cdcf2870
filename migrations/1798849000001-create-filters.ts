import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateFilters1798849000001 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }
}
