import type { MigrationInterface, QueryRunner } from 'typeorm';

export class IndexLists1798852000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE INDEX subscriptions_listed ON subscriptions (channel_id, id) WHERE ended_at IS NULL;
      CREATE INDEX subscriptions_capped ON subscriptions (reader_id) WHERE max_backlog IS NOT NULL;
      CREATE INDEX requests_by_status ON requests (status, id);
      CREATE INDEX pending_held ON pending (channel_id, position) WHERE NOT approved;

      -- The runs of the journal's positions that a chore has indexed for searches, without a gap.
      CREATE TABLE journal_stretches (
        first bigint PRIMARY KEY,
        last bigint NOT NULL,
        review_at timestamptz NOT NULL
      );
      CREATE INDEX ON journal_stretches (review_at);

      -- The hash of something that a stretch has. A correlation id also says whose it is; all else has 0 there.
      CREATE TABLE journal_terms (
        hash bigint,
        stretch bigint,
        channel_id integer,
        sender_id integer,
        PRIMARY KEY (hash, stretch, channel_id, sender_id)
      );
      CREATE INDEX ON journal_terms (stretch);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP TABLE journal_terms, journal_stretches;
      DROP INDEX subscriptions_listed, subscriptions_capped, requests_by_status, pending_held;
    `);
  }
}
