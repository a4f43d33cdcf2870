import type { Command } from 'commander';

export const addDoctorCommand: (program: Command) => void = () => undefined;
