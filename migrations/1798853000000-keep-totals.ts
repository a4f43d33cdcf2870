import type { MigrationInterface, QueryRunner } from 'typeorm';

export class KeepTotals1798853000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- The readers that were behind at the last survey. A chore writes it, so that no message has to.
      CREATE TABLE backlogs (
        reader_id integer PRIMARY KEY,
        channel_id integer NOT NULL,
        member_id integer NOT NULL,
        owner_id integer NOT NULL,
        is_mailbox boolean NOT NULL,
        is_notable boolean NOT NULL,
        since timestamptz NOT NULL,
        stalls_at timestamptz NOT NULL,
        notice_at timestamptz
      );
      CREATE INDEX ON backlogs (is_mailbox, since);
      CREATE INDEX ON backlogs (since, reader_id) WHERE is_notable;
      CREATE INDEX ON backlogs (member_id) WHERE is_notable;
      CREATE INDEX ON backlogs (owner_id) WHERE is_notable;
      CREATE INDEX ON backlogs (stalls_at);
      CREATE INDEX ON backlogs (notice_at) WHERE notice_at IS NOT NULL;

      CREATE TABLE backlog_survey (at timestamptz);
      INSERT INTO backlog_survey VALUES (NULL);

      -- The stretch's verdicts, added up for each step of the rates. Null in what was indexed without them.
      ALTER TABLE journal_stretches ADD verdicts jsonb;

      CREATE INDEX channels_ended ON channels (id) WHERE ended_at IS NOT NULL;

      -- With these columns, what waits is counted without reading rows that hold bodies.
      DROP INDEX pending_held, non_deliveries_reader_id_position_idx, router_dead_letters_channel_id_position_idx;
      CREATE INDEX pending_held ON pending (channel_id, position) INCLUDE (due_at, sent_at) WHERE NOT approved;
      CREATE INDEX non_deliveries_dead ON non_deliveries (reader_id, position) INCLUDE (ended_at)
        WHERE status = 'dead-lettered';
      CREATE INDEX router_dead_letters_listed ON router_dead_letters (channel_id, position) INCLUDE (at);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP INDEX channels_ended, pending_held, non_deliveries_dead, router_dead_letters_listed;
      CREATE INDEX pending_held ON pending (channel_id, position) WHERE NOT approved;
      CREATE INDEX ON non_deliveries (reader_id, position) WHERE status = 'dead-lettered';
      CREATE INDEX ON router_dead_letters (channel_id, position);
      ALTER TABLE journal_stretches DROP verdicts;
      DROP TABLE backlog_survey, backlogs;
    `);
  }
}
