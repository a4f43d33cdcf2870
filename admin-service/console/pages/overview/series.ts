import { useEffect, useRef } from 'preact/hooks';
import { type Attention, overviewLimits, type Rates } from '../../../../sdk/protocol/api/overview.js';
import { liveMs, type Loading, useLoad } from '../../state/loading.js';
import { Store } from '../../state/store.js';

const windowSeconds = 600;

/** A time in seconds, and the value of each line then. */
export type Point = [time: number, ...values: number[]];

const secondsOf = (time: string): number => Date.parse(time) / 1000;

function lastWindow(points: Point[]): Point[] {
  const [end = 0] = points.at(-1) ?? [];
  return points.filter(([time]) => time >= end - windowSeconds);
}

/** The gateway knows only the present age, so its course is noted here, on whichever page. */
export const backlogAges = new Store<Point[]>([]);

export function useBacklogSampling(attention: Attention | undefined): void {
  useEffect(() => () => backlogAges.set([]), []);
  useEffect(() => {
    if (!attention) return;
    const now = secondsOf(attention.at);
    const oldest = secondsOf(attention.backlogs.items[0]?.since ?? attention.at);
    backlogAges.set(lastWindow([...backlogAges.value, [now, Math.max(0, Math.round(now - oldest))]]));
  }, [attention]);
}

/** Messages a second: published, held and rejected. Often it asks only for the last minute, which costs a tenth. */
export function useRates(): Loading<Point[]> {
  const whole = useLoad<Rates>(`/v1/overview/rates?seconds=${windowSeconds}`, 60_000);
  const latest = useLoad<Rates>('/v1/overview/rates?seconds=70', liveMs);
  const known = useRef(new Map<number, Point>());
  for (const { at, published, held, rejected } of [
    ...(whole.data?.steps ?? []),
    ...(latest.data?.steps ?? []),
  ]) {
    const rates = [published, held, rejected].map((count) => count / overviewLimits.stepSeconds);
    known.current.set(secondsOf(at), [secondsOf(at), ...rates]);
  }
  const points = lastWindow([...known.current.values()].sort(([one], [other]) => one - other));
  known.current = new Map(points.map((point) => [point[0], point]));
  return { data: whole.data && points, error: latest.error ?? whole.error };
}
