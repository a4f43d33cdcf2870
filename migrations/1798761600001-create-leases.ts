import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateLeases1798761600001 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE gateways (
        id text PRIMARY KEY,
        address text NOT NULL,
        registry_version bigint NOT NULL,
        reaches_rabbitmq boolean NOT NULL,
        seen_at timestamptz NOT NULL
      );
      -- Those that keep their leases. One that is cut off from RabbitMQ does so only if all the others are too.
      CREATE VIEW live_gateways AS
        WITH beating AS (SELECT * FROM gateways WHERE seen_at > now() - interval '5 seconds')
        SELECT * FROM beating WHERE reaches_rabbitmq OR NOT EXISTS (SELECT FROM beating WHERE reaches_rabbitmq);

      CREATE TABLE leases (
        kind text NOT NULL,
        key integer NOT NULL,
        gateway_id text,
        epoch bigint NOT NULL,
        PRIMARY KEY (kind, key)
      );
      CREATE INDEX ON leases (kind) WHERE gateway_id IS NOT NULL;

      -- Fails the transaction unless the lease is still held, and keeps it from changing hands until the commit.
      CREATE FUNCTION hold_lease(lease_kind text, lease_key integer, lease_epoch bigint) RETURNS void AS $$
      BEGIN
        PERFORM FROM leases WHERE kind = lease_kind AND key = lease_key AND epoch = lease_epoch FOR SHARE;
        IF NOT FOUND THEN RAISE 'Another gateway has taken over' USING ERRCODE = 'QL001'; END IF;
      END $$ LANGUAGE plpgsql;

      -- The same for the versions of channels: a change of rights comes wholly before or after a journal commit.
      CREATE FUNCTION hold_channels(ids integer[], versions bigint[]) RETURNS void AS $$
      DECLARE held integer;
      BEGIN
        PERFORM FROM channels JOIN unnest(ids, versions) AS seen (id, version) USING (id, version)
          ORDER BY id FOR SHARE OF channels;
        GET DIAGNOSTICS held = ROW_COUNT;
        IF held < cardinality(ids) THEN RAISE 'The registry has changed' USING ERRCODE = 'QL002'; END IF;
      END $$ LANGUAGE plpgsql;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP FUNCTION hold_channels, hold_lease; DROP TABLE leases, gateways CASCADE');
  }
}
