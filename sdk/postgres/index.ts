export type { Client, Database } from './database.js';
