import type { Tour } from '../documented-client.js';

export const tourTransactions: (tour: Tour) => Promise<void> = async () => {};
