import { chainsOf } from '../../../admin-service/extensions/chains.js';
import { Enabling } from '../../../admin-service/extensions/enabling.js';
import { hostChannel, hosts } from '../../../admin-service/extensions/hosts.js';
import type { Channel } from '../../../admin-service/registry/entities.js';
import { requireOwner } from '../../../admin-service/registry/rights.js';
import type { Enablement } from '../../../extensions/engine/enablement.js';
import { Trial } from '../../../extensions/engine/trial.js';
import { dryRun } from '../../../extensions/engine/dry-run.js';
import { sampleContent } from '../../../extensions/sample.js';
import { route, type Route } from '../../../platform/http/route.js';
import { jsonBody } from '../../../platform/json-body.js';
import { DryRun, DryRunResult } from '../../../sdk/protocol/api/extensions.js';
import { surroundingsOf } from '../../extensions/surroundings.js';
import type { DoorServices } from '../services.js';

export function dryRunRoutes(services: DoorServices): Route[] {
  const { chains, database, view } = services;

  /** The chain that the channel would have with these in place of its own extensions. */
  async function propose(
    channel: Channel,
    proposed: NonNullable<DryRun['extensions']>,
  ): Promise<Enablement[]> {
    const enabling = new Enabling(view, chains, channel);
    const enablements = chains.enablements.filter((enablement) => enablement.channel.id !== channel.id);
    for (const { name, settings } of proposed)
      enablements.push(await enabling.propose(database, name, settings, enablements));
    return chainsOf(enablements).get(channel.id)?.enablements ?? [];
  }

  return hosts.map(({ base, noun }) =>
    route(
      {
        method: 'post',
        path: `${base}/dry-run`,
        operationId: `dryRun${noun}`,
        summary: 'Show what the extensions would do to a sample; nothing is stored or sent (owner)',
        access: 'member',
        body: DryRun,
        responses: { 200: DryRunResult },
      },
      async ({ caller, params, body: { message, extensions } }) => {
        const channel = hostChannel(view, params);
        requireOwner(caller, channel);
        const enablements = extensions
          ? await propose(channel, extensions)
          : chains.on(channel.id).enablements;
        const { sender = caller.name } = message;
        const trial = new Trial(surroundingsOf(services));
        const sample = {
          ...sampleContent(message),
          channel: channel.name,
          sender: view.memberNamed(sender).name,
        };
        const { status, steps, passage } = await trial.settle(() => dryRun(trial, enablements, sample));

        const { contentType, type, headers, marks, body: bytes } = passage.message;
        const hasEnded = status === 'rejected' || status === 'failed';
        const result: DryRunResult = {
          status,
          steps,
          message: hasEnded ? undefined : { contentType, type, headers, marks, ...jsonBody(bytes, false) },
          emitted: passage.effects
            .flatMap(({ dispatches }) => dispatches)
            .map(({ channelId, header }) => ({
              to: view.channel(channelId).name,
              type: header.type ?? null,
            })),
          notices: passage.effects
            .flatMap(({ notices }) => notices)
            .map(({ to, notice }) => ({ to: view.member(to.memberId).name, type: notice.type })),
        };
        return { status: 200, body: result };
      },
    ),
  );
}
