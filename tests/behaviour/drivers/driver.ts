import type { Envelope, Gateway, SendOptions, Sent, Target, Visitor } from '../../../sdk/index.js';

/** One door of the gateway. Whatever it refuses is thrown with the problem's `code`, and the rest in `details`. */
export interface Driver {
  name: string;
  logIn(url: string, member: string, password: string): Promise<Actor>;
  visit(url: string): Pick<Visitor, 'send' | 'askToRegister' | 'acceptInvitation'>;
}

type Methods<Group> = Pick<Group, keyof Group>;
type Groups = 'members' | 'policy' | 'channels' | 'subscriptions' | 'requests' | 'held' | 'deadLetters';

/** Named as in the SDK. A door that only carries messages can borrow this part from another. */
export type Administration = { [Group in Groups]: Methods<Gateway[Group]> } & Pick<
  Gateway,
  'track' | 'withdraw' | 'changePassword' | 'logOut'
>;

/** A member that is logged in. */
export interface Actor extends Administration {
  name: string;
  mailbox: Target;
  send(target: Target, body: string | Buffer, options?: Options): Promise<Sent>;
  open(target: Target): Inbox;
  readAttachment(messageId: string, index: number): Promise<Buffer>;
  close(): Promise<void>;
}

export interface Options extends Omit<SendOptions, 'attachments' | 'signal'> {
  attachments?: { name: string; contentType: string; data: Buffer }[];
}

export interface Inbox {
  /** Waits for a message. Settle it before asking for another. */
  next(): Promise<Received>;
  /** Goes away, leaving an unsettled message unsettled. */
  close(): Promise<void>;
}

export interface Received extends Envelope {
  body: Buffer;
  acknowledge(): Promise<void>;
  retry(reason: string): Promise<void>;
  reject(reason: string): Promise<void>;
}
