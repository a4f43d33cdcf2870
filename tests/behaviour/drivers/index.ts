import { httpDriver } from './http.js';
import { sdkDriver } from './sdk.js';

export const drivers = [sdkDriver, httpDriver];
