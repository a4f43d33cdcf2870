import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Members, channels and subscriptions are ended rather than deleted, so that views and old messages can follow. */
export class CreateRegistry1798761600000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE registry (
        id integer PRIMARY KEY CHECK (id = 1),
        installation text NOT NULL,
        incarnation integer NOT NULL,
        version bigint NOT NULL,
        policy jsonb NOT NULL
      );
      INSERT INTO registry VALUES (1, left(md5(gen_random_uuid()::text), 12), 1, 0, '{
        "channelApproval": false,
        "quotas": { "channels": 100, "messagesPerSecond": 1000000, "storageBytes": 107374182400 }
      }');

      CREATE TABLE members (
        id serial PRIMARY KEY,
        name text NOT NULL,
        key text NOT NULL,
        role text NOT NULL,
        password_hash text,
        invitation_hash text UNIQUE,
        invitation_expires_at timestamptz,
        quotas jsonb NOT NULL,
        version bigint NOT NULL,
        created_at timestamptz NOT NULL,
        ended_at timestamptz
      );
      CREATE UNIQUE INDEX ON members (key) WHERE ended_at IS NULL;
      CREATE INDEX ON members (version);

      CREATE TABLE sessions (
        token_hash text PRIMARY KEY,
        member_id integer NOT NULL REFERENCES members,
        expires_at timestamptz NOT NULL
      );
      CREATE INDEX ON sessions (member_id);
      CREATE INDEX ON sessions (expires_at);

      CREATE TABLE channels (
        id serial PRIMARY KEY,
        name text NOT NULL,
        key text NOT NULL,
        kind text NOT NULL,
        owner_id integer NOT NULL REFERENCES members,
        collecting boolean NOT NULL,
        description text NOT NULL,
        moderation text NOT NULL,
        allow_unread boolean NOT NULL,
        remind_after_seconds integer NOT NULL,
        stall_after_seconds integer NOT NULL,
        version bigint NOT NULL,
        created_at timestamptz NOT NULL,
        ended_at timestamptz
      );
      CREATE UNIQUE INDEX ON channels (key) WHERE ended_at IS NULL;
      CREATE INDEX ON channels (owner_id, id);
      CREATE INDEX ON channels (id) WHERE kind <> 'mailbox' AND ended_at IS NULL;
      CREATE INDEX ON channels (version);

      CREATE TABLE subscriptions (
        id serial PRIMARY KEY,
        channel_id integer NOT NULL REFERENCES channels,
        member_id integer NOT NULL REFERENCES members,
        "right" text NOT NULL,
        moderation text NOT NULL,
        paused boolean NOT NULL,
        max_attempts integer,
        max_backlog integer,
        reader_id integer,
        version bigint NOT NULL,
        created_at timestamptz NOT NULL,
        ended_at timestamptz
      );
      CREATE UNIQUE INDEX ON subscriptions (channel_id, member_id) WHERE ended_at IS NULL;
      CREATE INDEX ON subscriptions (member_id, id);
      CREATE INDEX ON subscriptions (version);

      CREATE TABLE requests (
        id serial PRIMARY KEY,
        kind text NOT NULL,
        status text NOT NULL,
        subject text NOT NULL,
        requester_id integer REFERENCES members,
        channel_id integer REFERENCES channels,
        details jsonb NOT NULL,
        note text,
        reason text,
        created_at timestamptz NOT NULL,
        decided_at timestamptz
      );
      CREATE INDEX ON requests (requester_id, id);
      CREATE INDEX ON requests (channel_id, id);
      CREATE INDEX ON requests (kind, subject) WHERE status = 'pending';
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE requests, subscriptions, channels, sessions, members, registry');
  }
}
