import type { BuiltIn } from './built-in.js';
import alliances from './alliances/index.js';
import audit from './audit/index.js';
import composition from './composition/index.js';
import encryption from './encryption/index.js';
import history from './history/index.js';
import policy from './policy/index.js';
import processes from './process/index.js';
import router from './router/index.js';
import scheduling from './scheduling/index.js';
import signing from './signing/index.js';
import tracking from './tracking/index.js';
import transformation from './transformation/index.js';
import validation from './validation/index.js';

export const builtIns: BuiltIn[] = [
  audit,
  validation,
  transformation,
  signing,
  encryption,
  tracking,
  scheduling,
  history,
  alliances,
  processes,
  composition,
  policy,
  router,
];
