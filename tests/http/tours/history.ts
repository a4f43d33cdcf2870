import type { Tour } from '../documented-client.js';

export async function tourHistory(_tour: Tour) {}
