/*
 * Version 1 of the outbox. Applications have it in their databases, so a change is a new version in install.ts.
 *
 * Order. A deferred trigger numbers a transaction as it commits, and takes no lock. If one commit ended before another
 * began, it has the lower number, and whoever sees the second also sees the first. Relays take the lowest numbers that
 * they see and keep no cursor, so a late commit is not passed over, and an open transaction holds nobody up.
 *
 * Epochs. A database that is restored or copied has another start time or other files, so rows that were committed
 * in an earlier epoch are the only ones that somebody else may have relayed.
 */
export const outboxTables = `
  CREATE TABLE quayside_app.outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token uuid NOT NULL DEFAULT gen_random_uuid(),
    created_at timestamptz NOT NULL DEFAULT now(),
    channel text COLLATE "C" NOT NULL CONSTRAINT channel_has_1_to_256_characters CHECK (length(channel) BETWEEN 1 AND 256),
    body text,
    body_bytes bytea,
    content_type text,
    type text,
    correlation_id text,
    ordering_key text,
    idempotency_key text,
    headers jsonb,
    options jsonb,
    CONSTRAINT has_either_body_or_body_bytes CHECK ((body IS NULL) <> (body_bytes IS NULL))
  );

  CREATE TABLE quayside_app.outbox_set_aside (
    LIKE quayside_app.outbox,
    status text NOT NULL CHECK (status IN ('held', 'rejected', 'in_doubt')),
    code text,
    reason text,
    message_id text,
    set_aside_at timestamptz NOT NULL DEFAULT now(),
    review_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (id, token)
  );
  CREATE INDEX ON quayside_app.outbox_set_aside (review_at) WHERE status = 'held';

  CREATE SEQUENCE quayside_app.outbox_commits;

  CREATE TABLE quayside_app.outbox_line (
    commit bigint NOT NULL,
    id bigint NOT NULL,
    size bigint NOT NULL,
    has_key boolean NOT NULL,
    is_wrapped boolean NOT NULL,
    epoch bigint,
    channel text COLLATE "C" NOT NULL,
    PRIMARY KEY (channel, commit, id)
  );
  COMMENT ON COLUMN quayside_app.outbox_line.epoch IS 'Null once the row is known to be in doubt';

  CREATE FUNCTION quayside_app.epoch() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT hashtextextended(pg_relation_filepath('quayside_app.outbox'),
      (date_part('epoch', pg_postmaster_start_time()) * 1000)::bigint)
  $$;

  CREATE FUNCTION quayside_app.line_up() RETURNS trigger LANGUAGE plpgsql
  SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  DECLARE
    -- SET CONSTRAINTS can fire this before the commit, so a number is shared only within one statement.
    statement text := date_part('epoch', statement_timestamp());
    stamp text[] := string_to_array(current_setting('quayside_app.stamp', true), ' ');
  BEGIN
    IF stamp[1] IS DISTINCT FROM statement THEN
      stamp := ARRAY[statement, nextval('quayside_app.outbox_commits')::text, quayside_app.epoch()::text];
      PERFORM set_config('quayside_app.stamp', array_to_string(stamp, ' '), true);
    END IF;
    INSERT INTO quayside_app.outbox_line (channel, commit, epoch, id, has_key, is_wrapped, size) VALUES (
      NEW.channel, stamp[2]::bigint, stamp[3]::bigint, NEW.id,
      NEW.idempotency_key IS NOT NULL OR coalesce(NEW.options ? 'reply', false),
      coalesce(NEW.options @> '{"encrypt": true}' OR NEW.options @> '{"sign": true}', false),
      coalesce(octet_length(NEW.body), octet_length(NEW.body_bytes))::bigint + octet_length(concat(
        NEW.content_type, NEW.type, NEW.correlation_id, NEW.ordering_key, NEW.idempotency_key, NEW.headers, NEW.options)));
    RETURN NULL;
  END $$;
  REVOKE ALL ON FUNCTION quayside_app.line_up() FROM PUBLIC;

  CREATE CONSTRAINT TRIGGER line_up AFTER INSERT ON quayside_app.outbox
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION quayside_app.line_up();

  CREATE FUNCTION quayside_app.refuse_update() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    RAISE 'A row of the outbox cannot be changed, since it may have been sent already';
  END $$;

  CREATE TRIGGER refuse_update BEFORE UPDATE ON quayside_app.outbox
    FOR EACH ROW EXECUTE FUNCTION quayside_app.refuse_update();

  CREATE FUNCTION quayside_app.send_again(VARIADIC ids bigint[]) RETURNS bigint LANGUAGE sql AS $$
    WITH taken AS (
      DELETE FROM quayside_app.outbox_set_aside WHERE id = ANY (ids) AND status <> 'held' RETURNING *),
    sent AS (
      INSERT INTO quayside_app.outbox
        (channel, body, body_bytes, content_type, type, correlation_id, ordering_key, idempotency_key, headers, options)
      SELECT channel, body, body_bytes, content_type, type, correlation_id, ordering_key, idempotency_key, headers, options
      FROM taken ORDER BY id RETURNING 1)
    SELECT count(*) FROM sent
  $$;`;
