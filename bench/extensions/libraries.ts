import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Environment } from '@marcbachmann/cel-js';
import * as jose from 'jose';
import { XmlDocument, XsdValidator } from 'libxml2-wasm';
import { xmlRegisterFsInputProviders } from 'libxml2-wasm/lib/nodejs.mjs';

const require = createRequire(import.meta.url);

/** Does an extension's work on a body, and returns what a reader would get. */
export type Work = (body: Buffer) => Uint8Array | Promise<Uint8Array>;

export async function validating(entry: string): Promise<Work> {
  xmlRegisterFsInputProviders();
  const validator = XsdValidator.fromDoc(XmlDocument.fromBuffer(await readFile(entry), { url: entry }));
  return (body) => {
    const document = XmlDocument.fromBuffer(body);
    validator.validate(document);
    document.dispose();
    return body;
  };
}

export async function transforming(stylesheet: string, directory: string): Promise<Work> {
  const [source, compiled] = [join(directory, 'mapping.xsl'), join(directory, 'mapping.sef.json')];
  await writeFile(source, stylesheet);
  await promisify(execFile)(process.execPath, [
    require.resolve('xslt3'),
    `-xsl:${source}`,
    `-export:${compiled}`,
    '-nogo',
  ]);
  const stylesheetInternal = JSON.parse(await readFile(compiled, 'utf8')) as object;
  const saxon = require('saxon-js') as { transform(options: object): { principalResult: string } };
  return (body) =>
    Buffer.from(
      saxon.transform({ stylesheetInternal, sourceText: body.toString(), destination: 'serialized' })
        .principalResult,
    );
}

export function evaluating(condition: string): Work {
  const evaluate = new Environment().registerVariable('json', 'dyn').parse(condition);
  return (body) => {
    if (evaluate({ json: JSON.parse(body.toString()) as unknown }) !== false)
      throw new Error('The rule was met');
    return body;
  };
}

/** Verifies twice, as the channel and the receiver do. */
export async function signing(): Promise<Work> {
  const { privateKey, publicKey } = await jose.generateKeyPair('ES256');
  return async (body) => {
    const signature = await new jose.CompactSign(body).setProtectedHeader({ alg: 'ES256' }).sign(privateKey);
    await jose.compactVerify(signature, publicKey);
    return (await jose.compactVerify(signature, publicKey)).payload;
  };
}

export async function encrypting(): Promise<Work> {
  const alg = 'ECDH-ES+A256KW';
  const { privateKey, publicKey } = await jose.generateKeyPair(alg);
  return async (body) => {
    const sealed = await new jose.CompactEncrypt(body)
      .setProtectedHeader({ alg, enc: 'A256GCM' })
      .encrypt(publicKey);
    return (await jose.compactDecrypt(sealed, privateKey)).plaintext;
  };
}
