import type { Tour } from '../documented-client.js';

export async function tourExtensions(_tour: Tour) {}
