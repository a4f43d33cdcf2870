import { relative } from 'node:path';
import Sequencer from '@jest/test-sequencer';

/** These mostly wait, for minutes in all. */
const longest = /^tests\/(chaos\/runs|docs|transactions\/transfers|faults|demo|launcher\/dev)|faults\.test/;

/** Without times from an earlier run, Jest goes by the size of a file, and would end on one worker's waiting. */
export default class extends Sequencer {
  async sort(tests) {
    const isLong = ({ path, context }) => longest.test(relative(context.config.rootDir, path));
    const sorted = await super.sort(tests);
    const [long, short] = [sorted.filter(isLong), sorted.filter((test) => !isLong(test))];
    // Spread out, so that those that wait run beside those that work.
    return short
      .flatMap((test, index) => (index % 3 === 0 ? [...long.splice(0, 1), test] : test))
      .concat(long);
  }
}
