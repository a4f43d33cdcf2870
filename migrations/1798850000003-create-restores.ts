import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateRestores1798850000003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- One row. Its pulse only rises, unless the database is set back. It names the transaction that wrote it,
      -- which is its xmin everywhere but in a database that was loaded from a dump.
      CREATE TABLE continuity (
        pulse bigint NOT NULL,
        pulsed_at timestamptz NOT NULL,
        written_by xid NOT NULL
      );
      INSERT INTO continuity SELECT 0, coalesce(greatest((SELECT max(seen_at) FROM gateways),
        (SELECT recorded_at FROM journal ORDER BY position DESC LIMIT 1)), 'epoch'), pg_current_xact_id()::xid;

      CREATE TABLE restores (
        incarnation integer PRIMARY KEY,
        former_incarnation integer NOT NULL,
        witness_note json,
        backup_at timestamptz NOT NULL,
        lost_changes bigint,
        requeued bigint NOT NULL DEFAULT 0,
        paused json,
        finished_at timestamptz
      );

      -- Batches from the old owner queues, on their way to the new ones.
      CREATE TABLE salvaged_submissions (
        position bigserial PRIMARY KEY,
        lane integer NOT NULL,
        stream text COLLATE "C" NOT NULL,
        number bigint NOT NULL,
        parcel bytea NOT NULL
      );
      CREATE INDEX ON salvaged_submissions (stream, number);

      -- By name, since the restored registry may not know those concerned.
      CREATE TABLE restore_losses (
        position bigserial PRIMARY KEY,
        incarnation integer NOT NULL REFERENCES restores,
        channel text,
        sender text NOT NULL,
        recipient text,
        cause text NOT NULL,
        ids text[] NOT NULL
      );
      CREATE INDEX ON restore_losses (incarnation, position);
      CREATE INDEX ON restore_losses ((ids[1]));

      CREATE INDEX non_deliveries_lost ON non_deliveries (ended_at) WHERE status = 'lost';
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE restore_losses, salvaged_submissions, restores, continuity');
    await runner.query('DROP INDEX non_deliveries_lost');
  }
}
