import type { MigrationInterface } from 'typeorm';

export class CreateCredentials1798850000002 implements MigrationInterface {
  async up(): Promise<void> {}

  async down(): Promise<void> {}
}
