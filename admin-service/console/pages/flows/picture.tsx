import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Flow } from '../../../../sdk/protocol/api/overview.js';
import { type Arrow, type Box, graphOf } from './graph.js';

const box = { width: 220, height: 30, characters: 28 };
const [columnGap, rowHeight, top] = [170, 42, 26];
const width = 3 * box.width + 2 * columnGap;

const leftOf = ({ column }: Pick<Box, 'column'>): number => column * (box.width + columnGap);
const middleOf = ({ row }: Box): number => top + row * rowHeight;

/** Pointing at a box, or tabbing to it, leaves only its own lines strong. */
export function Picture({ flows }: { flows: Flow[] }): VNode {
  const { boxes, arrows, rows } = graphOf(flows);
  const [marked, mark] = useState<string>();
  const isFaint = ({ from, to }: Arrow): boolean =>
    marked !== undefined && from.address !== marked && to.address !== marked;
  return (
    <>
      <div class="picture">
        <svg
          viewBox={`-2 0 ${width + 4} ${top + rows * rowHeight}`}
          role="group"
          aria-label="Senders, channels and readers"
        >
          <defs>
            {['right', 'copy'].map((kind) => (
              <marker
                id={`${kind}-head`}
                class={kind}
                viewBox="0 0 8 8"
                refX="8"
                refY="4"
                markerWidth="5"
                markerHeight="5"
                orient="auto"
              >
                <path d="M0 0L8 4L0 8z" />
              </marker>
            ))}
          </defs>
          {(['Senders', 'Channels', 'Readers'] as const).map((heading, column) => (
            <text class="heading" x={leftOf({ column: column as Box['column'] }) + box.width / 2} y={14}>
              {heading}
            </text>
          ))}
          {arrows.map((arrow) => {
            const kind = arrow.extension ? 'copy' : 'right';
            return (
              <path
                class={`arrow ${kind}${isFaint(arrow) ? ' faint' : ''}`}
                d={courseOf(arrow)}
                marker-end={`url(#${kind}-head)`}
              />
            );
          })}
          {boxes.map((one) => {
            const [enter, leave] = [(): void => mark(one.address), (): void => mark(undefined)];
            return (
              <a
                href={one.address}
                class={one.column === 1 ? 'channel' : undefined}
                onMouseEnter={enter}
                onFocus={enter}
                onMouseLeave={leave}
                onBlur={leave}
              >
                <title>{one.label}</title>
                <rect
                  x={leftOf(one)}
                  y={middleOf(one) - box.height / 2}
                  width={box.width}
                  height={box.height}
                  rx={one.column === 1 ? 4 : 15}
                />
                <text x={leftOf(one) + box.width / 2} y={middleOf(one)}>
                  {one.label.length > box.characters
                    ? `${one.label.slice(0, box.characters - 1)}…`
                    : one.label}
                </text>
              </a>
            );
          })}
        </svg>
      </div>
      <p class="legend">
        <span class="plain">may write or read</span>
        {arrows.some(({ extension }) => extension) && <span class="warn dashed">copied by an extension</span>}
      </p>
    </>
  );
}

function courseOf({ from, to, extension }: Arrow): string {
  const [x, y, endY] = [leftOf(from) + box.width, middleOf(from), middleOf(to)];
  if (!extension)
    return `M${x} ${y}C${x + columnGap / 2} ${y} ${x + columnGap / 2} ${endY} ${leftOf(to)} ${endY}`;
  const bulge = x + Math.min(columnGap - 20, 36 + Math.abs(endY - y) / 3);
  const offset = 9 * Math.sign(endY - y);
  return `M${x} ${y + offset}C${bulge} ${y + offset} ${bulge} ${endY - offset} ${x} ${endY - offset}`;
}
