import type { Tour } from '../documented-client.js';

export async function tourKeys(_tour: Tour) {}
