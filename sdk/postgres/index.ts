export type { Client, Database } from './database.js';
export { participate, type Participant, type ParticipantOptions } from './participant.js';
