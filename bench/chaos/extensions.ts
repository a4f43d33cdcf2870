import { verifyExport } from '../../extensions/audit/verify/verify.js';
import { connect, type Gateway } from '../../sdk/index.js';
import { auditedChannels, linked } from './cast.js';
import type { Trail } from './checker/history.js';
import type { Deployment } from './deployment.js';
import { now, type Recorder } from './recorder.js';

const idsPerLine = 10_000;

/**
 * The process makes its own check: were a step applied twice or forgotten, a message would be out of turn,
 * and its rejection would show as a failed send or a missing copy.
 */
export async function enableExtensions({ extensions }: Gateway): Promise<void> {
  for (const channel of auditedChannels) await extensions.enable(channel, 'audit');
  const steps = { original: { channel: linked.from }, copy: { channel: linked.to } };
  await extensions.enable(linked.from, 'process', { steps, pattern: 'original, copy' });
  await extensions.enable(linked.from, 'composition', { to: [linked.to] });
}

/** After the run: no case may be open, each export must verify, and the trails go into the history for the checker. */
export async function inspectExtensions(
  { url }: Deployment,
  token: string,
  recorder: Recorder,
): Promise<void> {
  const owner = await connect({ url, token });
  for await (const { correlationId } of owner.cases.list(linked.from))
    recorder.incident(`The case ${correlationId} is still open`);
  for (const channel of auditedChannels) {
    await verifyExport(await owner.audit.export(channel), {});
    const published: Trail['published'] = [];
    const flush = (): void =>
      recorder.record({ kind: 'trail', channel, published: published.splice(0), at: now() });
    for await (const { id = '', sequence = 0 } of owner.audit.search(channel, {
      status: 'published',
      limit: 1000,
    })) {
      if (published.push([id, sequence]) === idsPerLine) flush();
    }
    flush();
  }
  await owner.close();
}
