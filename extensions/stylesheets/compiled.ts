import { gunzipSync, gzipSync } from 'node:zlib';

/** A node of Saxon's export format: its name, its children, and attributes. */
export interface SefNode {
  N: string;
  C?: SefNode[];
  name?: string;
  value?: string;
}

/** The files stay with the stylesheet, which may read them while it runs. */
export interface Compiled {
  sef: SefNode;
  files: Map<string, Buffer>;
}

export function pack({ sef, files }: Compiled): Buffer {
  const encoded = [...files].map(([name, file]) => [name, file.toString('base64')]);
  return gzipSync(JSON.stringify({ sef, files: encoded }));
}

export function unpack(packed: Buffer): Compiled {
  const { sef, files } = JSON.parse(gunzipSync(packed).toString()) as {
    sef: SefNode;
    files: [string, string][];
  };
  return { sef, files: new Map(files.map(([name, file]) => [name, Buffer.from(file, 'base64')])) };
}
