import type { EventMessage } from '../../sdk/protocol/cloudevents-reading.js';
import { invalid, type Problem, QuaysideError } from '../../sdk/protocol/errors.js';
import type { Job, Performer } from '../task.js';
import { taskModule } from '../task-module.js';
import type { JsonEvents } from './json-events.js';

export const atomType = 'application/atom+xml';
export const atomEntryType = `${atomType};type=entry`;
/** RSS has no media type for a lone item. */
export const rssItemType = 'application/rss+xml;type=item';
export const atomNamespace = 'http://www.w3.org/2005/Atom';

export interface FeedDocument {
  body: Buffer;
  contentType: string;
  /** Where it was fetched from, which its relative links start at. */
  url?: string;
}

export interface FeedEntry {
  /** As the feed gives it; absent if it gives none. */
  id?: string;
  /** The same whenever the entry comes again: its id, or else a digest of it. */
  identity: string;
  updated?: string;
  category?: string;
  contentType: string;
  /** A document of its own. */
  body: Buffer;
}

export interface Feed {
  /** Whether the document was one Atom entry rather than a feed. */
  isEntry: boolean;
  /** Oldest first. */
  entries: FeedEntry[];
  /** The page with older entries. */
  next?: string;
}

/** What a feed reader shows of an entry. */
export interface Headline {
  title?: string;
  link?: string;
  summary?: string;
}

type Reading<Input, Value> = Job<Input, { value: Value } | { problem: Problem }>;

export const feedJob: Reading<FeedDocument, Feed> = {
  module: taskModule('feeds/feed-task'),
  timeLimitMs: 15_000,
};
export const eventsJob: Reading<JsonEvents, EventMessage[]> = { module: taskModule('feeds/events-task') };
export const headlineJob: Job<FeedDocument, Headline> = { module: taskModule('feeds/headline-task') };

/** The task of such a job. An error would lose its code on the way out of the workshop. */
export function reading<Input, Value>(
  read: (input: Input) => Value,
): () => (input: Input) => { value: Value } | { problem: Problem } {
  return () => (input) => {
    try {
      return { value: read(input) };
    } catch (error) {
      if (error instanceof QuaysideError) return { problem: error.toProblem() };
      throw error;
    }
  };
}

/** Has the workshop read one document, and throws what the task threw. */
export async function readIn<Input, Value>(
  workshop: Performer,
  job: Reading<Input, Value>,
  input: Input,
): Promise<Value> {
  const [result = { failure: 'there is no result' }] = await workshop.run(job, [input]);
  if ('failure' in result) throw invalid('body', `could not be read: ${result.failure}`);
  if ('problem' in result.finding) throw QuaysideError.from(result.finding.problem);
  return result.finding.value;
}
