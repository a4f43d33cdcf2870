import type { Client } from '../client/client.js';
import type { Faults } from './faults.js';
import { describe, differing, isEmpty, unmentioned } from './fields.js';
import type { DeclaredMember } from './format.js';
import { isSameName, Named, type Survey } from './survey.js';
import type { Path } from './yaml-file.js';

/**
 * The order of changes. Resources are first, since only the upload shows whether one compiles, and one that nothing
 * pins is harmless. Extensions come before rights, so that no message slips past a check that the file asks for.
 */
const stages = [
  'resources',
  'members',
  'channels',
  'disabling',
  'consents',
  'extensions',
  'order',
  'rights',
  'renewals',
  'handovers',
  'destruction',
  'departures',
  'stepping down',
] as const;

export interface Change {
  stage: (typeof stages)[number];
  /** Whatever deletes is `remove`, also if it only returns a setting to its default. */
  action: 'add' | 'change' | 'remove';
  subject: string;
  details?: string[];
  path: Path;
  /** Why the caller cannot make it now: "for NAME" or "until …". */
  left?: string;
  make(): Promise<unknown>;
}

export interface PlanOptions {
  prune?: boolean;
  force?: boolean;
}

/** Something that the file adds, and that other changes may need. */
export interface Planned {
  name: string;
  left?: string;
}

/** The changes that would make the gateway match a file. */
export class Plan {
  readonly planned = {
    members: new Named<Planned>(),
    channels: new Named<Planned>(),
    resources: new Named<Planned>(),
  };
  /** The members as the file has them, if it has that section. */
  declared: Named<DeclaredMember> | undefined;
  /** Channels and members whose inner settings the caller cannot see. */
  unseen = 0;
  private readonly gathered: Change[] = [];

  constructor(
    readonly client: Client,
    readonly survey: Survey,
    readonly faults: Faults,
    readonly options: PlanOptions,
  ) {}

  /** In their order, which does not depend on which answer came first. */
  get changes(): Change[] {
    return this.gathered.toSorted(
      (one, other) =>
        stages.indexOf(one.stage) - stages.indexOf(other.stage) || compare(one.path[1], other.path[1]),
    );
  }

  get isAdministrator(): boolean {
    return this.survey.me.role === 'administrator';
  }

  get forAdministrator(): string | undefined {
    return this.isAdministrator ? undefined : 'for an administrator';
  }

  isMe(member: string): boolean {
    return isSameName(member, this.survey.me.name);
  }

  for(member: string): string | undefined {
    return this.isMe(member) ? undefined : `for ${member}`;
  }

  add(change: Change): void {
    this.gathered.push(change);
  }

  /** One change for the fields that the file gives, and a removal for those that it leaves out. */
  addFields<Fields extends object>(
    change: Omit<Change, 'action' | 'make'>,
    { wanted, actual, defaults }: { wanted: Fields; actual: object; defaults: Fields },
    save: (fields: Partial<Fields>) => Promise<unknown>,
  ): void {
    const parts = { change: differing(wanted, actual), remove: unmentioned(wanted, actual, defaults) };
    for (const action of ['change', 'remove'] as const) {
      const fields = parts[action];
      const subject = action === 'remove' ? `settings of ${change.subject}` : change.subject;
      if (!isEmpty(fields))
        this.add({ ...change, subject, action, details: describe(fields, actual), make: () => save(fields) });
    }
  }
}

function compare(one = '', other = ''): number {
  return Number(one > other) - Number(one < other);
}
