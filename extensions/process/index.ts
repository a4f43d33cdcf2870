import { Input } from '../../sdk/protocol/api/common.js';
import { defineBuiltIn } from '../built-in.js';

export default defineBuiltIn({
  name: 'process',
  summary: 'Not built yet',
  kind: 'process',
  settings: Input({}),
  declares: { deterministic: true, leavesBodyAlone: true },
});
