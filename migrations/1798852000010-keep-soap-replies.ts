import type { MigrationInterface, QueryRunner } from 'typeorm';

export class KeepSoapReplies1798852000010 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- Also for a request that has a MessageID and is in no sequence.
      ALTER TABLE sequence_replies RENAME TO kept_replies;
      ALTER TABLE kept_replies DROP CONSTRAINT sequence_replies_pkey;
      ALTER TABLE kept_replies
        ALTER sequence_id DROP NOT NULL,
        ALTER number DROP NOT NULL,
        ADD caller text COLLATE "C",
        ADD ended_at timestamptz,
        -- Its requester has had it, on an answer or in the mailbox.
        ADD is_passed_on boolean NOT NULL DEFAULT false;
      UPDATE kept_replies SET caller = sequence_id || ' ' || number;
      ALTER TABLE kept_replies ADD PRIMARY KEY (caller);
      CREATE INDEX kept_replies_place ON kept_replies (sequence_id, number);
      CREATE INDEX ON kept_replies (ended_at) WHERE body IS NOT NULL AND NOT is_passed_on;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DELETE FROM kept_replies WHERE sequence_id IS NULL;
      DROP INDEX kept_replies_place;
      ALTER TABLE kept_replies DROP caller, DROP ended_at, DROP is_passed_on;
      ALTER TABLE kept_replies RENAME TO sequence_replies;
      ALTER TABLE sequence_replies ADD PRIMARY KEY (sequence_id, number);
    `);
  }
}
