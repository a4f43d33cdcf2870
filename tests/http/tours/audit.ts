import type { Tour } from '../documented-client.js';

export async function tourAudit(_tour: Tour) {}
