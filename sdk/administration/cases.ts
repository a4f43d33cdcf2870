import type { Session } from '../session.js';

export class Cases {
  constructor(readonly session: Session) {}
}
