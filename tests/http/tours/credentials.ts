import type { Tour } from '../documented-client.js';

export const tourCredentials: (tour: Tour) => Promise<void> = async () => {};
