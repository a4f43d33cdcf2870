import { sliceBatch } from '../../sdk/protocol/batch.js';
import type { Incoming } from './inlet.js';
import type { Round } from './interceptor.js';
import type { Submission } from './submission.js';

type Judgement = Round['judgements'][number];

/** A parcel with a judgement for each of its batches. */
export interface Judged {
  parcel: Incoming;
  judgements: Judgement[];
}

/** The parcels that a lane has received and not wholly judged. A round may take part of a parcel, or of a batch. */
export class Docket {
  private readonly open: Judged[] = [];
  private untaken: { submission: Submission; owner: Judged; place: number }[] = [];
  private taken: Docket['untaken'] = [];

  get isEmpty(): boolean {
    return this.open.length === 0;
  }

  add(parcels: Incoming[]): void {
    for (const parcel of parcels) {
      const owner: Judged = { parcel, judgements: [] };
      this.open.push(owner);
      parcel.batches.forEach((submission, place) => this.untaken.push({ submission, owner, place }));
    }
  }

  /** The next messages. Only those of channels that `isCounted` count towards the most. */
  take(most: number, isCounted: (channelId: number) => boolean): Submission[] {
    let room = most;
    const end = this.untaken.findIndex(({ submission }) => {
      if (!isCounted(submission.channelId)) return false;
      if (submission.sizes.length > room) return true;
      room -= submission.sizes.length;
      return false;
    });
    this.taken = this.untaken.splice(0, end < 0 ? this.untaken.length : end);
    const [split] = this.untaken;
    if (split && room > 0) {
      this.taken.push({ ...split, submission: sliceBatch(split.submission, 0, room) });
      split.submission = sliceBatch(split.submission, room);
    }
    return this.taken.map(({ submission }) => submission);
  }

  /** Takes the judgements of what was taken last, and returns the parcels that are now complete. */
  settle(judgements: Judgement[]): Judged[] {
    this.taken.forEach(({ owner, place }, index) => {
      const [earlier, later] = [owner.judgements[place], judgements[index]];
      if (later) owner.judgements[place] = earlier ? joined(earlier, later) : later;
    });
    const [next] = this.untaken;
    return this.open.splice(0, next ? this.open.indexOf(next.owner) : this.open.length);
  }
}

function joined(earlier: Judgement, later: Judgement): Judgement {
  return {
    head: earlier.head,
    outcomes: [...earlier.outcomes, ...later.outcomes],
    postponed: [...earlier.postponed, ...later.postponed],
    lastSequence: Math.max(earlier.lastSequence, later.lastSequence),
  };
}
