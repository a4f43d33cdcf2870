import { relative } from 'node:path';
import Sequencer from '@jest/test-sequencer';

/** These mostly wait, for minutes in all. */
const waiting = /^tests\/(docs|faults|demo|launcher\/dev)|faults\.test/;
/** Each of these keeps a dozen processes busy. Together they would starve the other files into their timeouts. */
const busy = /^tests\/(chaos\/runs|transactions\/transfers)/;

/** Without times from an earlier run, Jest goes by the size of a file, and would end on one worker's waiting. */
export default class extends Sequencer {
  async sort(tests) {
    const sorted = await super.sort(tests);
    const [long, heavy] = [waiting, busy].map((pattern) =>
      sorted.filter(({ path, context }) => pattern.test(relative(context.config.rootDir, path))),
    );
    const short = sorted.filter((test) => !long.includes(test) && !heavy.includes(test));
    const apart = Math.ceil(short.length / 2);
    // Spread out, so that those that wait run beside those that work.
    return short
      .flatMap((test, index) => [
        ...(index % apart === 0 ? heavy.splice(0, 1) : []),
        ...(index % 3 === 0 ? long.splice(0, 1) : []),
        test,
      ])
      .concat(long, heavy);
  }
}
