import type { MigrationInterface } from 'typeorm';

export class CreateRestores1798850000003 implements MigrationInterface {
  async up(): Promise<void> {}

  async down(): Promise<void> {}
}
