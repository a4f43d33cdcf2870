import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateFeeds1798849000002 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE polled_feeds (
        id serial PRIMARY KEY,
        member_id integer NOT NULL REFERENCES members,
        channel_id integer NOT NULL REFERENCES channels,
        settings jsonb NOT NULL,
        -- The Authorization header, sealed.
        credentials text,
        -- Rises with each change of the settings, which voids a poll that is under way.
        revision integer NOT NULL DEFAULT 1,
        -- The headers that make the next request conditional.
        conditions jsonb NOT NULL DEFAULT '{}',
        due_at timestamptz NOT NULL DEFAULT now(),
        polled_at timestamptz,
        succeeded_at timestamptz,
        failures integer NOT NULL DEFAULT 0,
        error text,
        published bigint NOT NULL DEFAULT 0,
        rejected bigint NOT NULL DEFAULT 0,
        UNIQUE (member_id, channel_id)
      );
      CREATE INDEX ON polled_feeds (due_at);

      -- The entries that a feed has had. Unlike an idempotency key, a row lasts as long as its entry is in the feed.
      CREATE TABLE polled_entries (
        feed_id integer NOT NULL REFERENCES polled_feeds ON DELETE CASCADE,
        key text NOT NULL,
        gone_at timestamptz,
        PRIMARY KEY (feed_id, key)
      );
      CREATE INDEX ON polled_entries (feed_id, gone_at);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query("DROP TABLE polled_entries, polled_feeds; DELETE FROM leases WHERE kind = 'feed'");
  }
}
