import type { DryRun } from '../sdk/protocol/api/extensions.js';
import { type Content, contentOf } from './engine/content.js';

/** A message that a caller describes in JSON, to see what would become of it. */
export function sampleContent({ body = '', bodyBase64, ...header }: DryRun['message']): Content {
  return contentOf({ ...header, body: bodyBase64 === undefined ? body : Buffer.from(bodyBase64, 'base64') });
}
