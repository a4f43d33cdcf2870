import type { Tour } from '../documented-client.js';

export async function tourFilters(_tour: Tour) {}
