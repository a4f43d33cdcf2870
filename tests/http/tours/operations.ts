import type { Tour } from '../documented-client.js';

export async function tourOperations({ call, scene: { admin } }: Tour) {
  await call(admin, 'diagnose');
}
