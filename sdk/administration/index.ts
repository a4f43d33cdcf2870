import type { Session } from '../session.js';
import { Alliances } from './alliances.js';
import { Audit } from './audit.js';
import { Cases } from './cases.js';
import { Channels } from './channels.js';
import { MemberCredentials } from './credentials.js';
import { Deputies } from './deputies.js';
import { Extensions } from './extensions.js';
import { Feeds } from './feeds.js';
import { Members, Policies } from './members.js';
import { Requests } from './requests.js';
import { Resources } from './resources.js';
import { Subscriptions } from './subscriptions.js';
import { TrackingCalls } from './tracking.js';
import { Webhooks } from './webhooks.js';

/** The calls that need a session and nothing more. */
export class Administration {
  readonly members: Members;
  readonly credentials: MemberCredentials;
  readonly deputies: Deputies;
  readonly policy: Policies;
  readonly channels: Channels;
  readonly subscriptions: Subscriptions;
  readonly requests: Requests;
  readonly extensions: Extensions;
  readonly resources: Resources;
  readonly audit: Audit;
  readonly tracking: TrackingCalls;
  readonly alliances: Alliances;
  readonly cases: Cases;
  readonly feeds: Feeds;
  readonly webhooks: Webhooks;

  constructor(session: Session) {
    this.members = new Members(session);
    this.credentials = new MemberCredentials(session);
    this.deputies = new Deputies(session);
    this.policy = new Policies(session);
    this.channels = new Channels(session);
    this.subscriptions = new Subscriptions(session);
    this.requests = new Requests(session);
    this.extensions = new Extensions(session);
    this.resources = new Resources(session);
    this.audit = new Audit(session);
    this.tracking = new TrackingCalls(session);
    this.alliances = new Alliances(session);
    this.cases = new Cases(session);
    this.feeds = new Feeds(session);
    this.webhooks = new Webhooks(session);
  }
}
