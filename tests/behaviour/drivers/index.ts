import { httpDriver } from './http.js';
import { sdkDriver } from './sdk.js';
import { soapDriver } from './soap.js';
import { webhookDriver } from './webhook.js';

export const drivers = [sdkDriver, httpDriver, webhookDriver, soapDriver];
