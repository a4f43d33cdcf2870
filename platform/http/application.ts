import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import helmet from 'helmet';
import Type from 'typebox';
import { Identifier, Input } from '../../sdk/protocol/api/common.js';
import { errorCodes, hasCode, invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { type Log, publicError } from '../log.js';
import { compileCheck } from '../schema.js';
import { percentDecode, readJson } from './body.js';
import { basicChallenge, problemDocument, problemType, retryAfter } from './problem.js';
import { type Caller, OtherBody, parameterNames, type Route } from './route.js';
import { Visit } from './visit.js';

export interface ApplicationOptions {
  routes: Route[];
  authenticator: {
    authenticate(request: Request, address: string): Promise<Caller>;
    /** Calls back when the caller's session or credential ends, and returns how to stop. */
    watch(caller: Caller, onEnd: () => void): () => void;
  };
  trustedProxies: string[];
  stopping: AbortSignal;
  log: Log;
}

export function createApplication(options: ApplicationOptions): Express {
  const application = express();
  application.set('etag', false);
  application.set('trust proxy', options.trustedProxies);
  application.use((request, response, next) => {
    response.locals.visit = new Visit(request, response, options.log);
    next();
  });
  application.use(helmet());
  for (const route of options.routes) {
    // Made on first use, since compiling every route's checks would be most of a gateway's start.
    let handler: ReturnType<typeof serve> | undefined;
    application[route.method](expressPath(route.path), (request, response) =>
      (handler ??= serve(route, options))(request, response),
    );
  }
  for (const { path, method } of options.routes) {
    // Paths may overlap, as held/approve and held/{id} do, so each adds its methods.
    application.all(expressPath(path), (_request, response, next) => {
      response.append('allow', method.toUpperCase());
      next();
    });
  }
  application.use((_request, response) => {
    const methods = [response.getHeader('allow') ?? []].flat().join(', ');
    if (methods) throw new QuaysideError('method_not_allowed', `This path takes ${methods}`);
    throw new QuaysideError('not_found', 'There is no such route; /openapi.json lists them');
  });
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- Express knows an error handler by its four parameters
  application.use((error: unknown, request: Request, response: Response, _next: NextFunction) => {
    const known = error instanceof URIError ? invalid('path', 'is not percent-encoded UTF-8') : error;
    const visit = visitOf(response);
    const problem = publicError(known, options.log, { requestId: visit.requestId });
    visit.code = problem.code;
    answerProblem(problem, request, response);
  });
  return application;
}

export function visitOf(response: Response): Visit {
  return response.locals.visit as Visit;
}

function serve(
  route: Route,
  options: ApplicationOptions,
): (request: Request, response: Response) => Promise<void> {
  const parameters = Object.fromEntries(parameterNames(route.path).map((name) => [name, Identifier]));
  const checkParameters = compileCheck(Type.Object(parameters), 'strings');
  const checkQuery = compileCheck(route.query ?? Input({}), 'strings');
  const checkBody = route.body && compileCheck(route.body, 'json');

  return async (request, response) => {
    response.setHeader('cache-control', 'no-store');
    const visit = visitOf(response);
    visit.route = route;
    let caller: Caller | undefined;
    const checkCall = async (): Promise<Record<'params' | 'query' | 'body', unknown>> => {
      if (route.method !== 'get') refuseBorrowedPassword(request);
      if (route.access !== 'anyone')
        caller = await options.authenticator.authenticate(request, request.ip ?? '');
      visit.member = caller?.name;
      if (route.access === 'administrator' && !caller?.isAdministrator) {
        throw new QuaysideError('forbidden', 'Only an administrator may do this');
      }
      return {
        params: checkParameters(request.params),
        query: checkQuery(queryOf(request)),
        body: checkBody?.(await readJson(request, route.bodyLimit)),
      };
    };
    const input = await checkCall().catch(async (error: unknown) => {
      if (route.challenge && hasCode(error, 'unauthenticated'))
        response.set('www-authenticate', basicChallenge);
      await route.onRefused?.({ caller, params: request.params, request }, error);
      throw error;
    });
    visit.params = input.params;
    const signal = (): AbortSignal => whileWanted(response, caller, options);
    const { status, body } = await route.handle({ ...input, caller, request, response, signal });
    if (body instanceof OtherBody) response.status(status).set(body.content.headers).end(body.content.body);
    else if (route.responses[status] === 'nothing') response.status(status).end();
    else if (route.responses[status] !== 'bytes') response.status(status).json(body);
  };
}

/** A browser that was given a password for a feed adds it even to what a page of another site makes it send. */
function refuseBorrowedPassword({ headers }: Request): void {
  if (/^basic /i.test(headers.authorization ?? '') && headers['sec-fetch-site']?.endsWith('-site'))
    throw new QuaysideError('forbidden', "A page of another site must use a session's token");
}

/** Express would put U+FFFD for faulty percent-encoding, and so store or look up something else than was meant. */
function queryOf(request: Request): object {
  for (const [, name = '', value = ''] of request.url.matchAll(/[?&]([^=&]*)=([^&]*)/g)) {
    percentDecode(name.slice(0, 100), value);
  }
  return { ...request.query };
}

function whileWanted(
  response: Response,
  caller: Caller | undefined,
  { authenticator, stopping }: ApplicationOptions,
): AbortSignal {
  const wanted = new AbortController();
  const abort = (): void => {
    stopping.removeEventListener('abort', abort);
    unwatch?.();
    wanted.abort();
  };
  const unwatch = caller && authenticator.watch(caller, abort);
  stopping.addEventListener('abort', abort);
  response.once('close', abort);
  if (stopping.aborted || response.closed) abort();
  return wanted.signal;
}

function answerProblem(error: QuaysideError, request: Request, response: Response): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const { status } = errorCodes[error.code];
  if (status === 401 && !response.hasHeader('www-authenticate')) response.set('www-authenticate', 'Bearer');
  if (error.retryable) response.set(retryAfter(error));
  // Many clients read no answer until they have written everything.
  request.unpipe().resume();
  response.removeHeader('content-length');
  response.status(status).type(problemType).json(problemDocument(error));
}

function expressPath(path: string): string {
  return path.replaceAll(/\{(\w+)\}/g, ':$1');
}
