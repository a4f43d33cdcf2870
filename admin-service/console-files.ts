import type { RequestListener } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import express from 'express';
import helmet from 'helmet';

const folder = join(createRequire(import.meta.url).resolve('quayside/package.json'), '../dist/console');
const consolePath = /^\/(?:$|\?|assets\/)/;

/** Only the console's own files run, and with no trusted types, no text can be made into markup or code. */
const directives = {
  defaultSrc: "'none'",
  scriptSrc: "'self'",
  styleSrc: "'self'",
  imgSrc: "'self'",
  connectSrc: "'self'",
  baseUri: "'none'",
  formAction: "'none'",
  frameAncestors: "'none'",
  requireTrustedTypesFor: "'script'",
  trustedTypes: "'none'",
};

/** Serves the built console at `/`, and leaves every other request to the API. */
export function withConsole(api: RequestListener): RequestListener {
  const files = express();
  files.use(
    helmet({ contentSecurityPolicy: { useDefaults: false, directives }, xFrameOptions: { action: 'deny' } }),
  );
  // The name of an asset changes with its content.
  files.use(
    '/assets',
    express.static(join(folder, 'assets'), { immutable: true, maxAge: '1y', redirect: false }),
  );
  files.use(express.static(folder, { redirect: false }));
  // Not mounted, which would give its requests the settings of `files`.
  files.use((request, response) => api(request, response));
  return (request, response) => (consolePath.test(request.url ?? '') ? files : api)(request, response);
}
