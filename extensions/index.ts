export {
  type Context,
  type Declarations,
  defineExtension,
  type Directory,
  type Draft,
  type Extension,
  type Message,
  type SetUp,
  type State,
  type Verdict,
} from './contract.js';
export type { Job, Task } from './task.js';
export { type Verification, verifyExtension, type VerifyOptions } from './verifier/verify.js';
export { Type } from 'typebox';
