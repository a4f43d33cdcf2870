import { Input } from '../../sdk/protocol/api/common.js';
import { defineBuiltIn } from '../built-in.js';

export default defineBuiltIn({
  name: 'alliances',
  summary: 'Not built yet',
  kind: 'member',
  settings: Input({}),
  declares: { deterministic: true, leavesBodyAlone: true },
});
