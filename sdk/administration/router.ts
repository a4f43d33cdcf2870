import type { Session } from '../session.js';

export class Router {
  constructor(readonly session: Session) {}
}
