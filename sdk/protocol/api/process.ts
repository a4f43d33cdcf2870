export interface ProcessNotices {}
