export type { Client, Database } from './database.js';
export { participate, type Participant, type ParticipantOptions } from './participant.js';
export { inbox, type Inbox, type InboxHandler, type InboxOptions } from './inbox.js';
export { outbox, type Outbox, type Stored } from './outbox.js';
export { type Relay, type RelayOptions, startRelay } from './relay/relay.js';
export type { SetAside } from './relay/set-aside.js';
export { install, installationSql } from './schema/install.js';
