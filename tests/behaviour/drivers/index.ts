import { httpDriver } from './http.js';
import { sdkDriver } from './sdk.js';
import { webhookDriver } from './webhook.js';

export const drivers = [sdkDriver, httpDriver, webhookDriver];
