import type { Session } from '../session.js';

export class Audit {
  constructor(readonly session: Session) {}
}
