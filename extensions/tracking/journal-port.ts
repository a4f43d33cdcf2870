/** What tracking needs to know of the message path. */
export type JournalPort = object;
