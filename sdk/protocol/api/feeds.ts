export interface FeedsNotices {}
