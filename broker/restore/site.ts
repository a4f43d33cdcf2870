import type { Core } from '../core.js';
import type { Undertaking } from './undertaking.js';

/** What a restore works with. `rabbit` has the new incarnation's topology. */
export interface Site extends Pick<Core, 'database' | 'rabbit' | 'view' | 'chains'> {
  undertaking: Undertaking;
}
