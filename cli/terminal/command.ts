import { Command, type ParseOptionsResult } from 'commander';

const messageId = /^[\w-]{22}\.[\w-]+$/;

/** One message id in 64 starts with a dash, and must not be taken for an unknown option. */
export class CommandWithIds extends Command {
  override createCommand(name?: string): Command {
    return new CommandWithIds(name);
  }

  override parseOptions(given: string[]): ParseOptionsResult {
    const { operands, unknown } = super.parseOptions(given);
    const option = unknown.findIndex((word) => word.startsWith('-') && !messageId.test(word));
    return { operands: operands.concat(unknown.splice(0, option < 0 ? unknown.length : option)), unknown };
  }
}
