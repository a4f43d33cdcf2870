import type { Session } from '../session.js';

export class Webhooks {
  constructor(readonly session: Session) {}
}
