/** Version 1 of the inbox. Applications have it in their databases, so a change is a new version in install.ts. */
export const inboxTables = `
  CREATE TABLE quayside_app.inbox (
    member text COLLATE "C" NOT NULL,
    channel text COLLATE "C" NOT NULL,
    message_id text COLLATE "C" NOT NULL,
    sent_at timestamptz NOT NULL,
    handled_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (member, channel, message_id)
  );
  CREATE INDEX ON quayside_app.inbox (member, channel, handled_at);

  CREATE TABLE quayside_app.inbox_horizons (
    member text COLLATE "C" NOT NULL,
    channel text COLLATE "C" NOT NULL,
    forgotten_through timestamptz NOT NULL,
    PRIMARY KEY (member, channel)
  );
  COMMENT ON TABLE quayside_app.inbox_horizons IS 'The latest sent_at among the records that were pruned';`;
