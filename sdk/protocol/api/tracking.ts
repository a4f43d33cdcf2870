export interface TrackingNotices {}
