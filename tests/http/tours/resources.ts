import type { Tour } from '../documented-client.js';

export async function tourResources(_tour: Tour) {}
