import type { Session } from '../session.js';

export class TrackingCalls {
  constructor(readonly session: Session) {}
}
