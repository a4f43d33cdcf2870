import type { Tour } from '../documented-client.js';

export async function tourRouter(_tour: Tour) {}
