/** The same cases on every run. TEST_SEED picks others, and TEST_EFFORT multiplies their number. */
export function runs(count: number) {
  return { seed: Number(process.env.TEST_SEED ?? 1), numRuns: count * Number(process.env.TEST_EFFORT ?? 1) };
}
