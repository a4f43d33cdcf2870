import type { Tour } from '../documented-client.js';

export const tourOverview: (tour: Tour) => Promise<void> = async () => {};
