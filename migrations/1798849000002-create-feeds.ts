import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateFeeds1798849000002 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }
}
