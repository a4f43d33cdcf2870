import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateReplies1798849000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('');
  }
}
