import type { XmlDocument } from 'libxml2-wasm';
import { type Content, ContentError } from '../../platform/cel-environment.js';
import type { Description } from '../../sdk/protocol/api/messages.js';
import { parseJson } from '../json/parse.js';
import { parseXml } from '../xml/parse.js';

/** A message as a task for conditions gets it. */
export interface Subject {
  message: Description;
  size: number;
  /** Empty if no expression reads it. */
  body: Uint8Array;
}

/** The content type does not decide how a body is read, or a sender could slip past a rule by mislabelling it. */
export class Body {
  private readonly size: number;
  private readonly bytes: Buffer;
  private readonly contentType: string;
  private asJson?: ReturnType<typeof parseJson>;
  private asXml?: ReturnType<typeof parseXml>;

  constructor({ message, size, body }: Subject) {
    this.size = size;
    this.bytes = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
    this.contentType = message.contentType;
  }

  /** For expressions whose XPath has these prefixes. The body is parsed once, however many look at it. */
  seenWith(namespaces: Record<string, string>): Content {
    return {
      size: this.size,
      json: () => this.json(),
      xpath: (path) => {
        const result = this.document().eval(path, namespaces);
        return Array.isArray(result) ? result.map(({ content }) => content) : result;
      },
    };
  }

  dispose(): void {
    if (this.asXml && !('errors' in this.asXml)) this.asXml.dispose();
  }

  private json(): unknown {
    this.asJson ??= parseJson(this.bytes, this.contentType);
    if ('errors' in this.asJson) throw new ContentError('the body cannot be read as JSON');
    return this.asJson.value;
  }

  private document(): XmlDocument {
    this.asXml ??= parseXml(this.bytes, this.contentType);
    if ('errors' in this.asXml) throw new ContentError('the body cannot be read as XML without a DOCTYPE');
    return this.asXml;
  }
}
