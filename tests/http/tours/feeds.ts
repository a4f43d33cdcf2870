import type { Tour } from '../documented-client.js';

export async function tourFeeds(_tour: Tour) {}
