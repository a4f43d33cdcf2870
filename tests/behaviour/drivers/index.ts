import { httpDriver } from './http.js';
import { sdkDriver } from './sdk.js';
import { soapDriver } from './soap.js';
import { webhookDriver } from './webhook.js';

export const drivers = [sdkDriver, httpDriver, webhookDriver];

/** For behaviours that depend on the way in. SOAP only sends, so any other would merely repeat plain HTTP. */
export const sendingDrivers = [...drivers, soapDriver];
