import { Input } from '../../sdk/protocol/api/common.js';
import { defineBuiltIn } from '../built-in.js';

export default defineBuiltIn({
  name: 'tracking',
  summary: 'Not built yet',
  kind: 'channel',
  settings: Input({}),
  declares: { deterministic: true, leavesBodyAlone: true },
});
