import type { Tour } from '../documented-client.js';

export async function tourReplies(_tour: Tour) {}
