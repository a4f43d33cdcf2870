import Type from 'typebox';
import { nameKey } from '../../admin-service/registry/names.js';
import { compileCheck } from '../../platform/schema.js';
import { Name } from '../../sdk/protocol/api/common.js';
import { SettingsChange } from '../../sdk/protocol/api/extensions.js';
import type { Faults } from './faults.js';
import * as format from './format.js';
import type { Path } from './yaml-file.js';
import type { Mapping } from './yaml-values.js';

const check = {
  name: compileCheck(Type.Object({ name: Name }), 'json'),
  sections: compileCheck(format.Sections, 'json'),
  member: compileCheck(format.MemberFields, 'json'),
  resource: compileCheck(format.ResourceFields, 'json'),
  channel: compileCheck(format.ChannelFields, 'json'),
  terms: compileCheck(format.Terms, 'json'),
  settings: compileCheck(SettingsChange, 'json'),
};

/** Checks all that can be checked without a gateway. */
export function readDeclaration(faults: Faults): format.Declaration {
  function section<Fields>(
    given: Mapping | null | undefined,
    parent: Path,
    read: (value: unknown, path: Path) => Fields,
  ): format.Entry<Fields>[] | undefined {
    if (given === undefined) return undefined;
    const seen = new Map<string, Path>();
    return Object.entries(given ?? {}).flatMap(([written, value]) => {
      const path = [...parent, written];
      const name = written.normalize();
      const twin = seen.get(nameKey(name));
      if (twin)
        faults.add(
          path,
          `${name} is given at ${faults.file.placeOf(twin)} already; letter case does not count`,
        );
      seen.set(nameKey(name), path);
      try {
        check.name({ name });
        return { ...read(value ?? {}, path), name, path };
      } catch (error) {
        faults.addRefusal(path, error);
        return [];
      }
    });
  }

  const extensionsOf = (
    given: Mapping | null | undefined,
    path: Path,
  ): format.DeclaredExtension[] | undefined =>
    section(given, [...path, 'extensions'], (value) => ({ settings: check.settings(value) }));

  const file = faults.file.mapping();
  let declaration: format.Declaration = {};
  try {
    const { policy, members, resources, channels } = check.sections(file);
    declaration = {
      policy,
      members: section(members, ['members'], (value, path) => {
        const { extensions, ...member } = check.member(value);
        return { ...member, extensions: extensionsOf(extensions, path) };
      }),
      resources: section(resources, ['resources'], check.resource),
      channels: section(channels, ['channels'], (value, path) => {
        const { owner, collecting, deputies, rights, extensions, ...settings } = check.channel(value);
        return {
          owner,
          collecting,
          settings,
          deputies,
          rights: section(rights, [...path, 'rights'], (terms) => ({
            terms: check.terms(typeof terms === 'object' ? terms : { right: terms }),
          })),
          extensions: extensionsOf(extensions, path),
        };
      }),
    };
  } catch (error) {
    faults.addRefusal([], error);
  }
  faults.throwIfAny();
  return declaration;
}
