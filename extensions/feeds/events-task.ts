import { reading } from './jobs.js';
import { readJsonEvents } from './json-events.js';

export default reading(readJsonEvents);
