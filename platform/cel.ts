import { type ASTNode, EvaluationError, type ParseError, type ParseResult } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { messageOf } from '../sdk/protocol/errors.js';
import { limits } from '../sdk/protocol/limits.js';
import { bodyVariables, ContentError, environment, linearMatches } from './cel-environment.js';

/** The error never quotes the message, since it may be shown to those who must not see the body. */
export type Evaluation<Value> = { value: Value } | { error: string };

/** A `condition` gives true or false; a `key` gives a text or a number to group messages by. */
export type Purpose = 'condition' | 'key';

const resultTypes: Record<Purpose, string[]> = { condition: ['bool'], key: ['string', 'int', 'double'] };

/** Instructions, of all the regular expressions that one expression spells out. */
const largestRegularExpressions = 5000;

/** An expression in CEL about one message. Its cost is its author's and the sender's to choose: evaluate it in a task. */
export class Expression {
  readonly readsBody: boolean;
  private readonly run: ParseResult;
  private readonly nodes: ASTNode[];

  /** Throws, naming the cause, if it is not well-formed and well-typed. */
  constructor(
    private readonly source: string,
    private readonly purpose: Purpose,
  ) {
    try {
      this.run = environment.parse(source);
    } catch (error) {
      throw faultIn(error as ParseError);
    }
    this.nodes = nodesIn(this.run.ast);
    this.readsBody = this.nodes.some((node) => node.op === 'id' && bodyVariables.includes(node.args));
    for (const node of this.nodes) {
      if (node.op === 'rcall' && node.args[0] === 'matches') node.args[0] = linearMatches;
    }
    const { type = 'dyn', error } = this.run.check();
    if (error) throw faultIn(error);
    if (type !== 'dyn' && !resultTypes[purpose].includes(type))
      throw new Error(`it gives ${type}, not ${resultTypes[purpose].join(' or ')}`);
  }

  /** The XPath expressions that it spells out. */
  get paths(): string[] {
    return this.literalArguments((_method, receiver) => receiver.op === 'id' && receiver.args === 'xml');
  }

  /** Throws if one that it spells out is not in RE2's syntax, or if they are too large. */
  checkRegularExpressions(): void {
    let size = 0;
    for (const source of this.literalArguments((method) => method === linearMatches)) {
      size += RE2JS.compile(source).programSize();
      if (size > largestRegularExpressions) throw new Error('its regular expressions are too large');
    }
  }

  /** Takes the result of `variablesOf`. */
  evaluate(variables: object): Evaluation<boolean | string> {
    let value: unknown;
    try {
      value = this.run(variables);
    } catch (error) {
      return { error: this.explain(error) };
    }
    if (this.purpose === 'condition')
      return typeof value === 'boolean' ? { value } : { error: 'it gives neither true nor false' };
    const key = ['string', 'bigint', 'number'].includes(typeof value) ? String(value) : undefined;
    if (key !== undefined && key.length <= limits.fieldLength) return { value: key };
    return { error: `it gives no number and no text of up to ${limits.fieldLength} characters` };
  }

  private literalArguments(isWanted: (method: string, receiver: ASTNode) => boolean): string[] {
    return this.nodes
      .flatMap((node) => (node.op === 'rcall' && isWanted(node.args[0], node.args[1]) ? node.args[2] : []))
      .flatMap((node) => (node.op === 'value' && typeof node.args === 'string' ? [node.args] : []));
  }

  private explain(error: unknown): string {
    if (error instanceof ContentError) return error.message;
    if (!(error instanceof EvaluationError)) return 'a function cannot work with what it is given';
    const { start, end } = error.node ?? {};
    return `${error.code.replaceAll('_', ' ')} in ${this.source.slice(start, end)}`;
  }
}

function nodesIn(value: unknown): ASTNode[] {
  if (Array.isArray(value)) return value.flatMap(nodesIn);
  if (typeof value !== 'object' || value === null || !('op' in value)) return [];
  const node = value as ASTNode;
  return [node, ...nodesIn(node.args)];
}

function faultIn(error: Partial<Pick<ParseError, 'summary' | 'range'>>): Error {
  const cause = (error.summary ?? messageOf(error)).replace(linearMatches, 'matches');
  return new Error(error.range ? `${cause}, at character ${error.range.start + 1}` : cause, { cause: error });
}
