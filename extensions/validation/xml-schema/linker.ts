import { XmlDocument, type XmlElement } from 'libxml2-wasm';
import { type Bundle, BundleError, leadsOutside, locate, notSupplied } from '../bundle.js';
import { attribute, SchemaFile, schemaNamespace } from './schema-file.js';

/** The files that make up one namespace. */
interface Hub {
  name: string;
  members: SchemaFile[];
  /** The file that defines each of its components. */
  definitions: Map<string, SchemaFile>;
}

/**
 * Follows a bundle's imports and includes, and points each at a plain name. libxml2 reads only the first file that is
 * imported for a namespace, so all imports go to one new file for each namespace, its hub, which includes the others.
 */
export class Linker {
  /** By their plain names. */
  readonly linked = new Map<string, SchemaFile>();
  private readonly paths: string[];
  private readonly opened = new Map<string, SchemaFile | BundleError>();
  private readonly included = new Map<SchemaFile, SchemaFile[]>();
  private readonly hubs = new Map<string, Hub>();
  private readonly unlocated: XmlElement[] = [];

  constructor(private readonly bundle: Bundle) {
    this.paths = Object.keys(bundle.files).sort();
  }

  /** The text of each file by its plain name, the entry's hub first. */
  link(): [name: string, text: string][] {
    this.add(this.require(this.bundle.entry));
    // These come last, since a location that another import gives says best which file is meant.
    for (const reference of this.unlocated) {
      const namespace = attribute(reference, 'namespace');
      if (!this.hubs.has(namespace)) for (const file of this.filesFor(namespace, this.paths)) this.add(file);
      this.pointAtHub(reference);
    }
    return [
      ...[...this.hubs].map(([namespace, hub]): [string, string] => [hub.name, this.write(namespace, hub)]),
      ...[...this.linked].map(([name, file]): [string, string] => [name, file.toString()]),
    ];
  }

  dispose(): void {
    for (const file of this.opened.values()) if (file instanceof SchemaFile) file.dispose();
  }

  /** Passes over a file that defines what its namespace already has: bundles often hold two copies of a standard. */
  private add(file: SchemaFile): void {
    const hub = this.hubs.get(file.namespace) ?? this.addHub(file.namespace);
    if (hub.members.includes(file)) return;
    const family = this.withIncludes(file);
    const definitions = family.flatMap((part) => part.definitions.map((name) => [name, part] as const));
    const isCopy = definitions.some(([name, part]) => (hub.definitions.get(name) ?? part) !== part);
    if (isCopy) return;
    hub.members.push(file);
    for (const [name, part] of definitions) hub.definitions.set(name, part);

    const unseen = family.filter((part) => !this.linked.has(this.nameOf(part)));
    for (const part of unseen) this.linked.set(this.nameOf(part), part);
    for (const part of unseen) {
      part.requireVersion10();
      for (const reference of part.imports) this.followImport(part, reference);
    }
  }

  private addHub(namespace: string): Hub {
    const hub = { name: `namespace-${this.hubs.size}.xsd`, members: [], definitions: new Map() };
    this.hubs.set(namespace, hub);
    return hub;
  }

  private withIncludes(file: SchemaFile): SchemaFile[] {
    const family = new Set([file]);
    for (const part of family) {
      const included =
        this.included.get(part) ?? part.includes.map((reference) => this.followInclude(part, reference));
      this.included.set(part, included);
      for (const other of included) family.add(other);
    }
    return [...family];
  }

  private followInclude(from: SchemaFile, reference: XmlElement): SchemaFile {
    const location = attribute(reference, 'schemaLocation');
    const found = locate(this.paths, from.path, location).map((path) => this.require(path));
    const file = found.find(({ namespace }) => namespace === from.namespace) ?? found[0];
    if (!file) throw from.faultAt(reference, notSupplied(location));
    pointAt(reference, this.nameOf(file));
    return file;
  }

  private followImport(from: SchemaFile, reference: XmlElement): void {
    const location = attribute(reference, 'schemaLocation');
    if (!location) {
      this.unlocated.push(reference);
      return;
    }
    const namespace = attribute(reference, 'namespace');
    const paths = locate(this.paths, from.path, location);
    let files = this.filesFor(namespace, paths);
    if (files.length === 0 && leadsOutside(from.path, location)) files = this.filesFor(namespace, this.paths);
    if (files.length === 0) {
      const [other] = paths.map((path) => this.require(path));
      const mismatch = other && `It imports "${namespace}", but ${other.path} is for "${other.namespace}"`;
      throw from.faultAt(reference, mismatch ?? notSupplied(location));
    }
    for (const file of files) this.add(file);
    this.pointAtHub(reference);
  }

  private pointAtHub(reference: XmlElement): void {
    pointAt(reference, this.hubs.get(attribute(reference, 'namespace'))?.name);
  }

  private filesFor(namespace: string, paths: string[]): SchemaFile[] {
    return paths
      .map((path) => this.open(path))
      .filter((file): file is SchemaFile => file instanceof SchemaFile && file.namespace === namespace);
  }

  private write(namespace: string, { members }: Hub): string {
    const document = XmlDocument.create();
    const schema = document.createRoot('schema', schemaNamespace);
    if (namespace) schema.setAttr('targetNamespace', namespace);
    for (const file of members) schema.addElement('include').setAttr('schemaLocation', this.nameOf(file));
    const text = document.toString();
    document.dispose();
    return text;
  }

  private nameOf({ path }: SchemaFile): string {
    return `file-${this.paths.indexOf(path)}.xsd`;
  }

  private require(path: string): SchemaFile {
    const file = this.open(path);
    if (file instanceof BundleError) throw file;
    return file;
  }

  private open(path: string): SchemaFile | BundleError {
    const file = this.opened.get(path) ?? SchemaFile.read(path, this.bundle.files[path] ?? Buffer.of());
    this.opened.set(path, file);
    return file;
  }
}

function pointAt(reference: XmlElement, name: string | undefined): void {
  // Under a default namespace, `setAttr` would add a second attribute.
  reference.attr('schemaLocation')?.remove();
  if (name) reference.setAttr('schemaLocation', name);
}
