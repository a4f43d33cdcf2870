/*
 * Version 1 of the relays' claims. Applications have it in their databases, so a change is a new version in install.ts.
 *
 * A claim fixes, durably and before anything is sent, that some rows are the messages 0, 1, 2… of a stream with a
 * random name. Whoever sends them, however often, the gateway publishes them once; so relays need no fencing. No name
 * is used for a second claim, so a restored database cannot give a new row a number that the gateway has seen.
 * Each function is one statement, so a relay that freezes holds no lock.
 *
 * A claim's witnesses are sent with their tokens as keys, so that a restored copy can find out whether they were sent.
 * There are several, since the copy may lack commits that were under way, and a malformed row is not sent at all.
 */
export const claimTables = `
  CREATE TABLE quayside_app.outbox_claims (
    number bigint GENERATED ALWAYS AS IDENTITY,
    stream uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    channel text COLLATE "C" NOT NULL,
    ids bigint[] NOT NULL,
    oversized_ids bigint[] NOT NULL,
    witness_ids bigint[] NOT NULL,
    is_keyed boolean NOT NULL,
    origin text NOT NULL CHECK (origin IN ('own', 'inherited', 'doubtful')),
    exposed_since timestamptz NOT NULL,
    relay uuid NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (channel, number)
  );
  ALTER TABLE quayside_app.outbox_claims ALTER ids SET STORAGE EXTERNAL;
  COMMENT ON COLUMN quayside_app.outbox_claims.witness_ids IS 'Of the first 8 commits with rows that have no key, the first 4 such rows each';
  COMMENT ON COLUMN quayside_app.outbox_claims.is_keyed IS 'Every row is sent with a key, rather than by its number';
  COMMENT ON COLUMN quayside_app.outbox_claims.exposed_since IS 'No row can have been sent before this';

  -- TRUNCATE may start the ids again, and new rows must not take the places of the old.
  CREATE FUNCTION quayside_app.forget_rows() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    DELETE FROM quayside_app.outbox_line;
    DELETE FROM quayside_app.outbox_claims;
    RETURN NULL;
  END $$;

  CREATE TRIGGER forget_rows AFTER TRUNCATE ON quayside_app.outbox EXECUTE FUNCTION quayside_app.forget_rows();

  -- Gives the channel's oldest claim that the relay has not begun, or else a new one; nothing if another relay is at work.
  CREATE FUNCTION quayside_app.take_claim(
    wanted text, taker uuid, begun uuid[], keyed boolean, most_rows integer, most_bytes integer, largest_row integer
  ) RETURNS SETOF quayside_app.outbox_claims LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
  DECLARE
    oldest uuid;
    head quayside_app.outbox_line;
  BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtextextended('quayside_app.outbox ' || wanted, 0)) THEN RETURN; END IF;
    PERFORM quayside_app.commit_durably();

    SELECT stream INTO oldest FROM quayside_app.outbox_claims
    WHERE channel = wanted AND stream <> ALL (begun) ORDER BY number LIMIT 1;
    IF FOUND THEN
      RETURN QUERY UPDATE quayside_app.outbox_claims SET relay = taker, taken_at = now()
      WHERE stream = oldest AND (relay = taker OR taken_at NOT BETWEEN now() - interval '2 s' AND now() + interval '2 s')
      RETURNING *;
      RETURN;
    END IF;

    SELECT * INTO head FROM quayside_app.outbox_line WHERE channel = wanted ORDER BY commit, id LIMIT 1;
    IF NOT FOUND THEN RETURN; END IF;
    RETURN QUERY
    WITH front AS (
      SELECT ctid, epoch, sum(size) OVER (ORDER BY commit, id ROWS UNBOUNDED PRECEDING) - size AS bytes_before
      FROM quayside_app.outbox_line WHERE channel = wanted ORDER BY commit, id LIMIT most_rows),
    taken AS (
      DELETE FROM quayside_app.outbox_line WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM front WHERE bytes_before < most_bytes AND epoch IS NOT DISTINCT FROM head.epoch))
      RETURNING commit, id, size, has_key, is_wrapped),
    ranked AS (
      SELECT id, dense_rank() OVER (ORDER BY commit) AS commit_rank, row_number() OVER (PARTITION BY commit ORDER BY id) AS row_rank
      FROM taken WHERE NOT has_key)
    INSERT INTO quayside_app.outbox_claims (channel, ids, oversized_ids, witness_ids, is_keyed, origin, exposed_since, relay)
    SELECT wanted, array_agg(id), coalesce(array_agg(id) FILTER (WHERE size > largest_row), '{}'),
      ARRAY(SELECT id FROM ranked WHERE commit_rank <= 8 AND row_rank <= 4), keyed OR bool_or(is_wrapped),
      CASE WHEN head.epoch IS NULL THEN 'doubtful' WHEN head.epoch = quayside_app.epoch() THEN 'own' ELSE 'inherited' END,
      coalesce((SELECT created_at FROM quayside_app.outbox WHERE id = head.id AND head.epoch <> quayside_app.epoch()), now()),
      taker
    FROM (SELECT * FROM taken ORDER BY commit, id) AS in_order HAVING count(*) > 0
    RETURNING *;
  END $$;

  -- Removes a claim's rows but for the undecided, moving some to outbox_set_aside; and the claim, once it has no rows.
  CREATE FUNCTION quayside_app.settle_claim(settled uuid, undecided bigint[], verdicts json)
  RETURNS SETOF bigint LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
  DECLARE
    decided bigint[];
  BEGIN
    SELECT ids INTO decided FROM quayside_app.outbox_claims WHERE stream = settled FOR UPDATE;
    IF NOT FOUND THEN RETURN; END IF;
    RETURN QUERY
    INSERT INTO quayside_app.outbox_set_aside AS aside
    SELECT original.*, verdict.status, verdict.code, verdict.reason, verdict."messageId"
    FROM json_to_recordset(verdicts) AS verdict ("rowId" bigint, status text, code text, reason text, "messageId" text),
      LATERAL (SELECT * FROM quayside_app.outbox WHERE id = verdict."rowId" OFFSET 0) AS original
    RETURNING aside.id;
    IF cardinality(undecided) = 0 THEN
      DELETE FROM quayside_app.outbox_claims WHERE stream = settled;
    ELSE
      decided := ARRAY(SELECT unnest(decided) EXCEPT SELECT unnest(undecided));
    END IF;
    DELETE FROM quayside_app.outbox WHERE id = ANY (decided);
  END $$;

  -- If a claim was inherited from an earlier epoch, so were the rows behind it, and the same doubt falls on them.
  CREATE FUNCTION quayside_app.doubt_claim(doubted uuid) RETURNS void LANGUAGE sql AS $$
    UPDATE quayside_app.outbox_line SET epoch = NULL WHERE epoch <> quayside_app.epoch()
      AND channel = (SELECT channel FROM quayside_app.outbox_claims WHERE stream = doubted AND origin = 'inherited');
    UPDATE quayside_app.outbox_claims SET origin = 'doubtful' WHERE stream = doubted;
  $$;`;
