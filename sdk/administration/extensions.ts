import type { Target } from '../outgoing.js';
import type { Page } from '../protocol/api/common.js';
import type * as api from '../protocol/api/extensions.js';
import type { SettingsTrial, TriedSettings } from '../protocol/api/settings-trial.js';
import { encodeBody } from '../protocol/body.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

export type Sample = Omit<api.DryRun['message'], 'body' | 'bodyBase64'> & { body: unknown };

/** The extensions of a channel, or with `{ member }`, of a member. Every change is in force on return. */
export class Extensions {
  constructor(private readonly session: Session) {}

  /** The repository: all that can be enabled, each with the schema of its settings. */
  available(options?: CallOptions): AsyncIterable<api.AvailableExtension> {
    return this.session.list('/v1/extensions', options);
  }

  /** Those that are enabled, in their order. */
  list(target: Target, options?: CallOptions): AsyncIterable<api.EnabledExtension> {
    return this.session.list(`${base(target)}/extensions`, options);
  }

  get(target: Target, name: string, { signal }: CallOptions = {}): Promise<api.EnabledExtension> {
    return this.session.call('GET', base(target) + path`/extensions/${name}`, { signal });
  }

  /** Enables an extension as the last, or changes the settings given. Null removes a setting. */
  enable(
    target: Target,
    name: string,
    settings: object = {},
    { signal }: CallOptions = {},
  ): Promise<api.EnabledExtension> {
    return this.session.call('PUT', base(target) + path`/extensions/${name}`, { json: settings, signal });
  }

  disable(target: Target, name: string, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', base(target) + path`/extensions/${name}`, { signal });
  }

  /** Takes the names of all that are enabled. */
  async order(
    target: Target,
    names: string[],
    { signal }: CallOptions = {},
  ): Promise<api.EnabledExtension[]> {
    const call = { json: { names }, signal };
    return (await this.session.call<Page<api.EnabledExtension>>('PUT', `${base(target)}/extensions`, call))
      .items;
  }

  /** Checks settings without saving them, also for a channel that is only planned. */
  trySettings(name: string, trial: SettingsTrial, { signal }: CallOptions = {}): Promise<TriedSettings> {
    return this.session.call('POST', path`/v1/extensions/${name}/dry-run`, { json: trial, signal });
  }

  /** Shows what the enabled chain, or the one given, would do to a sample. Nothing is stored or sent. */
  dryRun(
    target: Target,
    { body, ...header }: Sample,
    { extensions, signal }: CallOptions & Pick<api.DryRun, 'extensions'> = {},
  ): Promise<api.DryRunResult> {
    const { content, contentType } = encodeBody(body);
    const message = { contentType, ...header, bodyBase64: Buffer.from(content).toString('base64') };
    return this.session.call('POST', `${base(target)}/dry-run`, { json: { message, extensions }, signal });
  }
}

function base(target: Target): string {
  return typeof target === 'string' ? path`/v1/channels/${target}` : path`/v1/members/${target.member}`;
}
