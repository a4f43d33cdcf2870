import type { Session } from '../session.js';

export class History {
  constructor(readonly session: Session) {}
}
