import type { Request, Response } from 'express';
import type { Static, TObject, TSchema } from 'typebox';
import type { Credential } from '../../sdk/protocol/api/credentials.js';
import type { HttpContent } from '../../sdk/protocol/cloudevents.js';

export interface Caller {
  id: number;
  name: string;
  /** In a GET, which changes nothing, an auditor counts as one too. */
  isAdministrator: boolean;
  isAuditor?: boolean;
  /** The hash of the session's token, if the request carried one. */
  session?: string;
  /** What the caller showed in place of a password, now or when it opened the session. */
  credential?: Pick<Credential, 'kind' | 'name'> & { id: number };
  /** The end of the OIDC token that the request carried. */
  tokenExpiresAt?: number;
  /** The member who acts, when the caller is an alliance. */
  actingMember?: { id: number; name: string };
}

/** Who gets as far as the handler, which then applies the rules of the thing addressed. */
export type Access = 'anyone' | 'member' | 'administrator';

type ParameterNames<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Name | ParameterNames<Rest>
  : never;

export interface Call<Path, Allowed, Query extends TSchema, Body extends TSchema> {
  caller: Allowed extends 'anyone' ? undefined : Caller;
  params: Record<ParameterNames<Path>, string>;
  query: Static<Query>;
  body: Static<Body>;
  request: Request;
  response: Response;
  /** Aborts when the client goes away, its session or credential ends, or the gateway stops. */
  signal: () => AbortSignal;
}

/** What each status answers with: JSON of a schema, nothing, or bytes that the handler writes itself. */
export type Responses = Record<number, TSchema | 'nothing' | 'bytes'>;

/** A body of the route's `otherType`. */
export class OtherBody {
  constructor(readonly content: HttpContent) {}
}

type Answer<Declared extends Responses> = {
  [Status in keyof Declared]: Declared[Status] extends string
    ? { status: Status }
    : { status: Status; body: Static<Extract<Declared[Status], TSchema>> | OtherBody };
}[keyof Declared];

/** A request whose body is not JSON, and which the handler reads itself. */
export interface RawInput {
  content: Record<string, { schema?: object }>;
  headers: Record<string, string>;
}

interface Description<Path, Allowed, Query, Body, Declared> {
  method: 'get' | 'post' | 'put' | 'delete';
  path: Path;
  operationId: string;
  summary: string;
  access: Allowed;
  /** For feed readers, which send a password only when they are asked for one. */
  challenge?: 'Basic';
  query?: Query;
  body?: Body;
  /** In bytes, where the usual limit for JSON is too small. */
  bodyLimit?: number;
  raw?: RawInput;
  /** A media type that the handler may answer with in place of JSON. */
  otherType?: string;
  responses: Declared;
}

export interface Route extends Description<string, Access, TObject, TSchema, Responses> {
  handle(call: Record<keyof Call<string, Access, TSchema, TSchema>, unknown>): Promise<{
    status: number;
    body?: unknown;
  }>;
  /** Hears of a call that was refused before it reached the handler. */
  onRefused?(
    call: { caller: Caller | undefined; params: object; request: Request },
    error: unknown,
  ): Promise<void>;
}

/** One declaration gives the handler its types, the request its check, and the OpenAPI document its entry. */
export function route<
  const Path extends string,
  const Allowed extends Access,
  const Declared extends Responses,
  Query extends TObject = TObject,
  Body extends TSchema = TSchema,
>(
  description: Description<Path, Allowed, Query, Body, Declared>,
  handle: (call: Call<Path, Allowed, Query, Body>) => Answer<Declared> | Promise<Answer<Declared>>,
): Route {
  return { ...description, handle } as unknown as Route;
}

export function parameterNames(path: string): string[] {
  return path.match(/(?<=\{)\w+(?=\})/g) ?? [];
}
