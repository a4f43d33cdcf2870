import { request } from './api.js';

/** Whatever the file is, the browser is told that it is only bytes, and so saves it and never shows it. */
export function save(name: string, content: BlobPart): void {
  const anchor = document.createElement('a');
  anchor.href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  anchor.download = name;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

export async function download(name: string, path: string): Promise<void> {
  save(name, await (await request('GET', path)).blob());
}

export function toBase64(content: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split(',').at(-1) ?? '');
    reader.onerror = () => reject(new Error('The file cannot be read. Choose it again'));
    reader.readAsDataURL(content);
  });
}

export function fromBase64(base64: string): Uint8Array<ArrayBuffer> {
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}
