import { route, type Route } from '../../platform/http/route.js';
import { SettingsTrial, TriedSettings } from '../../sdk/protocol/api/settings-trial.js';
import { trySettings } from '../extensions/trial.js';
import { nameKey, notFound } from '../registry/names.js';
import { forbidden } from '../registry/rights.js';
import type { AdminServices } from './services.js';

export function settingsTrialRoutes({ chains, sql, view }: AdminServices): Route[] {
  return [
    route(
      {
        method: 'post',
        path: '/v1/extensions/{extension}/dry-run',
        operationId: 'dryRunSettings',
        summary: 'Check settings, and show them as they would be stored; nothing is changed',
        access: 'member',
        body: SettingsTrial,
        responses: { 200: TriedSettings },
      },
      async ({ caller, params, body }) => {
        const { owner = caller.name } = body;
        if (!caller.isAdministrator && nameKey(owner) !== nameKey(caller.name))
          throw forbidden("Only an administrator may try settings with another member's resources");
        const extension = chains.repository.find(params.extension)?.extension;
        if (!extension) throw notFound('extension', params.extension);
        return { status: 200, body: await trySettings(sql, view, extension, { ...body, owner }) };
      },
    ),
  ];
}
