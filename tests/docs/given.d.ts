// The types of what the examples use without declaring it.
import type { Pool } from 'pg';
import type * as sdk from 'quayside/sdk';

declare global {
  const connect: typeof sdk.connect;
  const readFile: typeof import('node:fs/promises').readFile;
  const pipeline: typeof import('node:stream/promises').pipeline;
  const createWriteStream: typeof import('node:fs').createWriteStream;

  const gateway: sdk.Gateway, admin: sdk.Gateway, owner: sdk.Gateway;
  const sender: sdk.Gateway, reader: sdk.Gateway, publisher: sdk.Gateway, subscriber: sdk.Gateway;
  const licensing: sdk.Gateway, fire: sdk.Gateway, police: sdk.Gateway, city: sdk.Gateway;
  const portal: sdk.Gateway, payments: sdk.Gateway, partner: sdk.Gateway;
  const treasury: sdk.Gateway, bank: sdk.Gateway, treasuryPool: Pool, bankPool: Pool;

  const url: string, member: string, password: string, secret: string, bearerToken: string;
  const ca: string, cert: string, key: string, connectionString: string, reasons: Buffer;
  const portalKeys: sdk.KeySet, licensingKeys: sdk.KeySet;
  const request: sdk.Message, progress: sdk.Message;
  const application: object, friday: Date, signal: AbortSignal;
  const rules: sdk.Announcement['rules'];
  const cases: { save(request: sdk.Answerable): Promise<void>; load(): Promise<sdk.Answerable> };

  function fetchAccessToken(): Promise<string>;
  function save(...values: unknown[]): Promise<void>;
  function file(...values: unknown[]): Promise<void>;
  function record(...values: unknown[]): void;
}
