import type { Tour } from '../documented-client.js';

export async function tourTracking(_tour: Tour) {}
