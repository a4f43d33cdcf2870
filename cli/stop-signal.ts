/**
 * Aborts on SIGINT or SIGTERM. Repeats are ignored, because one Ctrl-C arrives both from the terminal and
 * from each parent that forwards signals, such as npm.
 */
export function untilStopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort());
  return stop.signal;
}
