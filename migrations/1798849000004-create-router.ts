import type { MigrationInterface, QueryRunner } from 'typeorm';

/** The rules themselves are the extension's state. These belong to the channel, and so outlast the extension. */
export class CreateRouter1798849000004 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- A row for each service that a message went to, and for each turn in the life of a dead letter.
      CREATE TABLE routings (
        channel_id integer NOT NULL,
        position bigserial,
        message_id text COLLATE "C" NOT NULL,
        sender_id integer NOT NULL,
        type text,
        correlation_id text COLLATE "C",
        status text NOT NULL,
        service text COLLATE "C",
        rule text,
        reason text,
        at timestamptz NOT NULL DEFAULT now(),
        keep_until timestamptz NOT NULL,
        PRIMARY KEY (channel_id, position)
      );
      CREATE INDEX ON routings (message_id);
      CREATE INDEX ON routings (channel_id, correlation_id, position) WHERE correlation_id IS NOT NULL;
      CREATE INDEX ON routings (channel_id, service, position);
      CREATE INDEX ON routings (keep_until);

      CREATE TABLE router_dead_letters (
        position bigserial PRIMARY KEY,
        channel_id integer NOT NULL,
        message_id text COLLATE "C" NOT NULL,
        stamps json NOT NULL,
        body bytea NOT NULL,
        reason text NOT NULL,
        routed_to text[] NOT NULL,
        at timestamptz NOT NULL DEFAULT now(),
        keep_until timestamptz NOT NULL
      );
      CREATE INDEX ON router_dead_letters (channel_id, position);
      CREATE INDEX ON router_dead_letters (message_id);
      CREATE INDEX ON router_dead_letters (keep_until);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE router_dead_letters, routings');
  }
}
