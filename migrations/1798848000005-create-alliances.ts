import type { MigrationInterface, QueryRunner } from 'typeorm';

/** An alliance is a row of `members` too, so that it has a name, a mailbox and rights like any member. */
export class CreateAlliances1798848000005 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE alliances (
        member_id integer PRIMARY KEY REFERENCES members,
        founder_id integer NOT NULL REFERENCES members,
        leader_id integer NOT NULL REFERENCES members,
        description text NOT NULL
      );
      CREATE INDEX ON alliances (founder_id);

      CREATE TABLE allies (
        id serial PRIMARY KEY,
        alliance_id integer NOT NULL REFERENCES alliances,
        member_id integer NOT NULL REFERENCES members,
        joined_at timestamptz,
        UNIQUE (alliance_id, member_id)
      );
      CREATE INDEX ON allies (member_id, alliance_id);

      ALTER TABLE subscriptions ADD is_direct boolean NOT NULL DEFAULT true, ADD through jsonb NOT NULL DEFAULT '[]';
      ALTER TABLE sessions ADD alliance_id integer REFERENCES members;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DELETE FROM sessions WHERE alliance_id IS NOT NULL;
      ALTER TABLE sessions DROP alliance_id;
      ALTER TABLE subscriptions DROP is_direct, DROP through;
      DROP TABLE allies, alliances;
    `);
  }
}
