export interface AlliancesNotices {}
