import type { Command } from 'commander';

export const addRestoreCommand: (program: Command) => void = () => undefined;
