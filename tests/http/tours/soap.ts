import type { Tour } from '../documented-client.js';

export const tourSoap: (tour: Tour) => Promise<void> = async () => {};
