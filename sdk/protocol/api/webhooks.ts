export interface WebhooksNotices {}
