import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateHistory1798848000003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The places, within a row of the history, of the messages that their sender has withdrawn.
      ALTER TABLE journal ADD withdrawn integer[];
      CREATE INDEX journal_history ON journal (channel_id, recorded_at) WHERE keep_until IS NOT NULL;
      CREATE INDEX journal_history_ends ON journal (keep_until) WHERE keep_until IS NOT NULL;

      -- Retention must not come across the history, or what depends on it, in every run.
      CREATE INDEX journal_unkept ON journal (recorded_at) WHERE keep_until IS NULL;
      CREATE INDEX journal_unkept_parcels ON journal (recorded_at) WHERE keep_until IS NULL AND parcel IS NOT NULL;
      ALTER TABLE attachments ADD review_at timestamptz NOT NULL DEFAULT now() + interval '1 day';
      ALTER TABLE idempotency_keys ADD review_at timestamptz NOT NULL DEFAULT now() + interval '30 days';
      ALTER TABLE non_deliveries ADD review_at timestamptz NOT NULL DEFAULT now() + interval '30 days';
      CREATE INDEX ON attachments (review_at);
      CREATE INDEX ON idempotency_keys (review_at);
      CREATE INDEX ON non_deliveries (review_at) WHERE status <> 'dead-lettered';
      DROP INDEX idempotency_keys_created_at_idx, journal_recorded_at_idx;

      -- A reader's latest replay. It is under way until its next sequence is past its last.
      CREATE TABLE replays (
        reader_id integer PRIMARY KEY REFERENCES readers,
        first_sequence bigint NOT NULL,
        next_sequence bigint NOT NULL,
        last_sequence bigint NOT NULL,
        queued bigint NOT NULL DEFAULT 0,
        is_stopped boolean NOT NULL DEFAULT false
      );
      CREATE INDEX ON replays (reader_id) WHERE next_sequence <= last_sequence AND NOT is_stopped;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP TABLE replays;
      CREATE INDEX ON idempotency_keys (created_at);
      CREATE INDEX ON journal (recorded_at);
      ALTER TABLE non_deliveries DROP review_at;
      ALTER TABLE idempotency_keys DROP review_at;
      ALTER TABLE attachments DROP review_at;
      DROP INDEX journal_history, journal_history_ends, journal_unkept, journal_unkept_parcels;
      ALTER TABLE journal DROP withdrawn;
    `);
  }
}
