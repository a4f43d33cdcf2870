/* All that the agencies know of each other: names, channels, and the shape of each message. */

/** The agencies whose opinion the municipality needs before it decides. */
export const advisers = ['public-works', 'fire-brigade', 'health', 'labour'] as const;
export type Adviser = (typeof advisers)[number];
export type Agency = 'portal' | 'municipality' | Adviser;

/** The prefix keeps the demo apart from the gateway's other members. */
export function memberName(agency: Agency): string {
  return `demo-${agency}`;
}

export const applicationsChannel = 'demo-applications';

/** One for each adviser, so that none sees what another thinks. */
export function opinionsChannel(adviser: Adviser): string {
  return `demo-opinions-${adviser}`;
}

/** The body of `licence.application` and of `licence.opinion-request`. Both have the floor plan attached. */
export interface Application {
  caseNumber: string;
  business: string;
  seats: number;
  staff: number;
  hasColdStore: boolean;
}

/** The body of `licence.opinion`. */
export interface Opinion {
  caseNumber: string;
  favourable: boolean;
  finding: string;
}

/** The body of `licence.decision`. */
export interface Decision {
  caseNumber: string;
  granted: boolean;
  findings: string[];
}
