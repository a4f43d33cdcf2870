/*
 * Turns a YAML tree into plain values. The library's own conversion forgets where a value stood, turns the key 007
 * into 7, and takes quadratic time over many keys or aliases.
 */
import { isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';

export type Mapping = Record<string, unknown>;

const mostValues = 2_000_000;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export class YamlValues {
  /** For each mapping and list, where each of its keys or items stands in the text. */
  readonly offsets = new WeakMap<object, Map<string, number>>();
  private readonly anchors = new Map<string, { value: unknown; count: number }>();
  /** Counts an alias as all that it stands for. */
  private count = 0;

  constructor(private readonly fail: (offset: number, message: string) => never) {}

  of(node: ParsedNode | null): unknown {
    if (!node) return null;
    const [offset] = node.range;
    if (isAlias(node)) return this.resolve(node.source, offset);
    const before = this.count++;
    // An anchor counts only once its value is whole, so no alias can lead back into it.
    if (node.anchor) this.anchors.delete(node.anchor);
    const value = isScalar(node) ? scalarOf(node) : isMap(node) ? this.mapping(node) : this.list(node.items);
    if (node.anchor) this.anchors.set(node.anchor, { value, count: this.count - before });
    return value;
  }

  private resolve(name: string, offset: number): unknown {
    const anchor =
      this.anchors.get(name) ??
      this.fail(offset, `*${name} must come after the end of &${name}; if it is text, put it in quotes`);
    if ((this.count += anchor.count) > mostValues)
      this.fail(offset, `The aliases stand for more than ${mostValues.toLocaleString('en')} values`);
    return anchor.value;
  }

  private list(nodes: ParsedNode[]): unknown[] {
    const items = nodes.map((node) => this.of(node));
    this.offsets.set(items, new Map(nodes.map((node, index) => [String(index), node.range[0]])));
    return items;
  }

  private mapping({ items }: YAMLMap.Parsed): Mapping {
    const own = new Map<string, unknown>();
    const offsets = new Map<string, number>();
    let merged: Mapping[] = [];
    for (const { key, value } of items) {
      const [offset] = key.range;
      if (!isScalar(key)) this.fail(offset, 'A key must be plain text');
      if (offsets.has(key.source)) this.fail(offset, `${key.source} is given twice`);
      offsets.set(key.source, offset);
      const given = this.of(value);
      if (key.source === '<<' && key.type === 'PLAIN') merged = this.mergeable(given, offset);
      else own.set(key.source, given);
    }
    // Of the mappings that `<<` takes in, the first counts most, and all count less than the keys beside it.
    const mapping = Object.fromEntries([
      ...merged.toReversed().flatMap((other) => Object.entries(other)),
      ...own,
    ]);
    this.offsets.set(mapping, offsets);
    return mapping;
  }

  private mergeable(given: unknown, offset: number): Mapping[] {
    const mappings = [given].flat();
    return mappings.every(isMapping) ? mappings : this.fail(offset, '<< takes a mapping, or a list of them');
  }
}

/** A number that JSON would not carry as it was written, such as 007 or .inf, stays text. */
function scalarOf({ value, source }: Scalar.Parsed): unknown {
  if (typeof value !== 'number') return value;
  return /^[-+]?0\d/.test(source) || !(Math.abs(value) <= Number.MAX_SAFE_INTEGER) ? source : value;
}
