import type { Tour } from '../documented-client.js';

export const tourOperations: (tour: Tour) => Promise<void> = async () => {};
