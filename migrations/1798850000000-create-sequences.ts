import type { MigrationInterface } from 'typeorm';

export class CreateSequences1798850000000 implements MigrationInterface {
  async up(): Promise<void> {}

  async down(): Promise<void> {}
}
