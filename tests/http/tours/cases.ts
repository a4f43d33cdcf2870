import type { Tour } from '../documented-client.js';

export async function tourCases(_tour: Tour) {}
