import type { Session } from '../session.js';

export class Resources {
  constructor(readonly session: Session) {}
}
