import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import UPlot from 'uplot';
import type { Point } from './series.js';

interface ChartProps {
  /** Says in words what the picture shows now. */
  summary: string;
  /** The colour of each line, as the name of a CSS variable, by its label. */
  lines: Record<string, string>;
  points: Point[];
  format: (value: number) => string;
  /** The distances that marks on the value axis may have, where tens would be odd. */
  steps?: number[];
}

const height = 190;
const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'short' });

/** At least two minutes, up to the last time. */
function periodOf(times: ArrayLike<number>): [number, number] {
  const last = times[times.length - 1] ?? Date.now() / 1000;
  return [Math.min(times[0] ?? last, last - 120), last];
}

export function Chart({ summary, lines, points, format, steps }: ChartProps): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot | undefined>(undefined);

  useLayoutEffect(() => {
    const element = holder.current;
    if (!element) return;
    const colour = (name: string) => () => getComputedStyle(element).getPropertyValue(`--${name}`);
    const axis = { stroke: colour('muted'), font: '12px system-ui, sans-serif', ticks: { show: false } };
    const options: UPlot.Options = {
      width: element.clientWidth,
      height,
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { range: ({ data: [times] }) => periodOf(times) },
        y: { range: (_plot, _least, most) => [0, 1.1 * Math.max(most, steps ? 10 : 1)] },
      },
      axes: [
        {
          ...axis,
          grid: { show: false },
          size: 28,
          incrs: [60, 120, 300],
          values: (_plot, times) => times.map((time) => clock.format(1000 * time)),
        },
        {
          ...axis,
          grid: { stroke: colour('line'), width: 1 },
          size: 60,
          ...(steps && { incrs: steps }),
          values: (_plot, values) => values.map(format),
        },
      ],
      series: [
        {},
        ...Object.values(lines).map((name, index) => ({
          stroke: colour(name),
          fill: index === 0 ? colour('tint') : undefined,
          width: 2,
          points: { show: (self: UPlot) => self.data[0].length < 5 },
        })),
      ],
    };
    const chart = (plot.current = new UPlot(options, [[]], element));
    const resizing = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      chart.destroy();
    };
  }, []);

  useLayoutEffect(() => {
    const column = (index: number): number[] => points.map((point) => point[index] ?? 0);
    // Where all are at zero, the first line is the one to be seen.
    const others = (index: number): (number | null)[] =>
      column(index).map((value, place, all) => (value || all[place - 1] || all[place + 1] ? value : null));
    plot.current?.setData([
      column(0),
      column(1),
      ...Object.keys(lines)
        .slice(1)
        .map((_, index) => others(index + 2)),
    ]);
  }, [points]);

  return (
    <>
      <div class="chart" role="img" aria-label={summary} ref={holder} />
      <p class="legend">
        {Object.entries(lines).map(([label, name]) => (
          <span class={name}>{label}</span>
        ))}
      </p>
    </>
  );
}
