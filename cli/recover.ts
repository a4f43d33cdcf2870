import type { Command } from 'commander';

export const addRecoverCommand: (program: Command) => void = () => undefined;
