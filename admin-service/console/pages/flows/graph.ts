/* Lays flows out in three columns: senders, channels, readers. */
import type { Flow, Parties } from '../../../../sdk/protocol/api/overview.js';
import { path } from '../../state/addresses.js';
import { number } from '../../ui/wording.js';

export interface Box {
  column: 0 | 1 | 2;
  row: number;
  label: string;
  address: string;
}

export interface Arrow {
  from: Box;
  to: Box;
  /** The extension that copies messages this way, if it is not a right. */
  extension?: string;
}

export function graphOf(flows: Flow[]): { boxes: Box[]; arrows: Arrow[]; rows: number } {
  const boxes = new Map<string, Box>();
  function box(column: Box['column'], label: string, address: string): Box {
    const key = `${column} ${address}`;
    const found = boxes.get(key) ?? { column, row: 0, label, address };
    boxes.set(key, found);
    return found;
  }
  const channelBox = (name: string): Box => box(1, name, path`#/channels/${name}`);
  const partyBoxes = (column: 0 | 2, channel: string, { total, members }: Parties): Box[] => [
    ...members.map((name) => box(column, name, path`#/members/${name}`)),
    ...(total > members.length
      ? [box(column, `${number(total - members.length)} more`, path`#/channels/${channel}`)]
      : []),
  ];

  const rights = flows.flatMap(({ channel, senders, readers }) => {
    const middle = channelBox(channel);
    return [
      ...partyBoxes(0, channel, senders).map((from) => ({ from, to: middle })),
      ...partyBoxes(2, channel, readers).map((to) => ({ from: middle, to })),
    ];
  });
  const copies = flows
    .flatMap((flow) => flow.copies)
    .map(({ from, to, extension }) => ({ from: channelBox(from), to: channelBox(to), extension }));

  const all = [...boxes.values()];
  const [senders = [], channels = [], readers = []] = [0, 1, 2].map((index) =>
    all.filter(({ column }) => column === index),
  );
  const rows = Math.max(senders.length, channels.length, readers.length);
  const spread = (column: Box[]): void => {
    column.forEach((one, index) => (one.row = ((index + 0.5) * rows) / column.length));
  };
  // A member that is level with the middle of its channels has the fewest lines that cross.
  const levelOf = (member: Box): number => {
    const levels = rights.flatMap(({ from, to }) =>
      from === member ? [to.row] : to === member ? [from.row] : [],
    );
    return levels.reduce((sum, level) => sum + level, 0) / levels.length;
  };
  spread(channels);
  for (const members of [senders, readers])
    spread(members.sort((one, other) => levelOf(one) - levelOf(other)));
  return { boxes: all, arrows: [...rights, ...copies], rows };
}
