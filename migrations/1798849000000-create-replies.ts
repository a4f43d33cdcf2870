import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateReplies1798849000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- A reply for a caller who waits has no sequence. Its entry has its body until somebody has taken it.
      CREATE INDEX journal_relayed ON journal (channel_id, position) WHERE status = 'relayed';
      CREATE INDEX journal_untaken ON journal (stream, number) WHERE status = 'relayed' AND parcel IS NOT NULL;
      -- Requests and replies each have a header of their own, and the default compression is slow.
      DO $$ BEGIN
        ALTER TABLE journal ALTER headers SET COMPRESSION lz4;
      EXCEPTION WHEN feature_not_supported THEN NULL;
      END $$;
      ALTER TABLE tracking_mailboxes ADD relayed_through bigint NOT NULL DEFAULT 0;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP INDEX journal_relayed, journal_untaken;
      ALTER TABLE journal ALTER headers SET COMPRESSION default;
      ALTER TABLE tracking_mailboxes DROP relayed_through;
    `);
  }
}
