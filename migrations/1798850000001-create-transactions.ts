import type { MigrationInterface } from 'typeorm';

export class CreateTransactions1798850000001 implements MigrationInterface {
  async up(): Promise<void> {}

  async down(): Promise<void> {}
}
