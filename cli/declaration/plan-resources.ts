import { dirname, resolve } from 'node:path';
import { readUpload } from '../../admin-service/resources/upload.js';
import { type ResourceSource, uploadOf } from '../../sdk/administration/resources.js';
import { hasCode, invalid } from '../../sdk/protocol/errors.js';
import type { DeclaredResource } from './format.js';
import { requireMember } from './plan-members.js';
import type { Plan } from './plan.js';
import { isSameName } from './survey.js';

export async function planResource(plan: Plan, declared: DeclaredResource): Promise<void> {
  const { name, path } = declared;
  const actual = plan.survey.resources.get(name);
  const owner = actual?.owner ?? declared.owner ?? plan.survey.me.name;
  if (declared.owner !== undefined) await requireMember(plan, declared.owner, [...path, 'owner']);
  if (!isSameName(declared.owner ?? owner, owner))
    plan.faults.add([...path, 'owner'], `${name} belongs to ${owner}, and a resource cannot be handed over`);
  try {
    const { entry, files, sha256 } = readUpload(
      await uploadOf(sourceOf(declared, dirname(plan.faults.file.name))),
    );
    if (actual ? actual.sha256 === sha256 : await isHidden(plan, name)) return;
    const left = plan.for(owner);
    plan.planned.resources.set(name, { name: actual?.name ?? name, left });
    plan.add({
      stage: 'resources',
      action: actual ? 'change' : 'add',
      subject: `resource ${name}`,
      details: actual && [`a new version after ${actual.version}`],
      path,
      left,
      make: () => plan.client.resources.upload(name, { entry, files }),
    });
  } catch (error) {
    plan.faults.addRefusal(path, error);
  }
}

function sourceOf({ name, file, folder, entry }: DeclaredResource, base: string): ResourceSource {
  if (file !== undefined && (folder ?? entry) === undefined) return { file: resolve(base, file) };
  if (file === undefined && folder !== undefined && entry !== undefined)
    return { folder: resolve(base, folder), entry };
  throw invalid(name, 'must have either a file, or a folder and an entry');
}

/** Whether another member has a resource of this name, which the caller may not see. */
async function isHidden(plan: Plan, name: string): Promise<boolean> {
  const refusal = await plan.client.resources.get(name).catch((error: unknown) => error);
  if (hasCode(refusal, 'forbidden')) plan.unseen++;
  return hasCode(refusal, 'forbidden');
}
