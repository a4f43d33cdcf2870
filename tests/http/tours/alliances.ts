import type { Tour } from '../documented-client.js';

export async function tourAlliances(_tour: Tour) {}
