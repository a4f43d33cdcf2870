import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateWebhooks1798849000003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }
}
