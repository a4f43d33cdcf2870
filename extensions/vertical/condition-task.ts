import type { XmlDocument } from 'libxml2-wasm';
import { type Evaluation, Expression, type Purpose } from '../../platform/cel.js';
import { type Content, ContentError, variablesOf } from '../../platform/cel-environment.js';
import type { Description } from '../../sdk/protocol/api/messages.js';
import { parseJson } from '../json/parse.js';
import type { Task } from '../task.js';
import { parseXml } from '../xml/parse.js';

export interface Setup {
  expressions: { source: string; purpose: Purpose }[];
  namespaces: Record<string, string>;
}

export interface Subject {
  message: Description;
  size: number;
  /** Empty if no expression reads it. */
  body: Uint8Array;
}

export type Evaluations = Evaluation<boolean | string>[];

/** The content type does not decide how a body is read, or a sender could slip past a rule by mislabelling it. */
class Body implements Content {
  readonly size: number;
  private readonly bytes: Buffer;
  private readonly contentType: string;
  private asJson?: ReturnType<typeof parseJson>;
  private asXml?: ReturnType<typeof parseXml>;

  constructor(
    { message, size, body }: Subject,
    private readonly namespaces: Setup['namespaces'],
  ) {
    this.size = size;
    this.bytes = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
    this.contentType = message.contentType;
  }

  json(): unknown {
    this.asJson ??= parseJson(this.bytes, this.contentType);
    if ('errors' in this.asJson) throw new ContentError('the body cannot be read as JSON');
    return this.asJson.value;
  }

  xpath(path: string): ReturnType<Content['xpath']> {
    const result = this.document().eval(path, this.namespaces);
    return Array.isArray(result) ? result.map(({ content }) => content) : result;
  }

  dispose(): void {
    if (this.asXml && !('errors' in this.asXml)) this.asXml.dispose();
  }

  private document(): XmlDocument {
    this.asXml ??= parseXml(this.bytes, this.contentType);
    if ('errors' in this.asXml) throw new ContentError('the body cannot be read as XML without a DOCTYPE');
    return this.asXml;
  }
}

const task: Task<Setup, Subject, Evaluations> = ({ expressions, namespaces }) => {
  const compiled = expressions.map(({ source, purpose }) => new Expression(source, purpose));
  return (subject) => {
    const body = new Body(subject, namespaces);
    try {
      const variables = variablesOf(subject.message, body);
      return compiled.map((expression) => expression.evaluate(variables));
    } finally {
      body.dispose();
    }
  };
};

export default task;
