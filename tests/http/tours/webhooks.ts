import type { Tour } from '../documented-client.js';

export async function tourWebhooks(_tour: Tour) {}
