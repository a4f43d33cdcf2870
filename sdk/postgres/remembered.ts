/** The gateway knows a stream's numbers and an idempotency key for 30 days. This leaves a day for clocks that differ. */
export const rememberedDays = 29;
