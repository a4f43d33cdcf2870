import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddFeedOffers1798851000005 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The channel's feed has offered the reader every unsettled message up to this sequence.
      ALTER TABLE readers ADD offered_through bigint NOT NULL DEFAULT 0;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE readers DROP offered_through');
  }
}
