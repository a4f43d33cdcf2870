export interface RouterNotices {}
