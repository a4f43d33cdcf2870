import type { Session } from '../session.js';

export class Alliances {
  constructor(readonly session: Session) {}
}
