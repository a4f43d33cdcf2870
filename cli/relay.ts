import type { Command } from 'commander';

export const addRelayCommand: (program: Command) => void = () => undefined;
