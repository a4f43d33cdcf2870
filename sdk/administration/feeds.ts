import type { Session } from '../session.js';

export class Feeds {
  constructor(readonly session: Session) {}
}
