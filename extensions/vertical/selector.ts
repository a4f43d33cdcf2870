import Type from 'typebox';
import type { MessageReference } from '../../sdk/protocol/api/process.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import type { Directory, Message } from '../contract.js';
import { Described, registeredName } from './settings.js';

/** Picks messages by their header. A field that is left out fits every message. */
export interface Selector {
  channel?: string;
  sender?: string;
  type?: string;
}

export const selectorFields = {
  sender: Type.Optional(Described('The member that sends it; anyone unless given')),
  type: Type.Optional(Described('The type of the message; any unless given')),
};

export function selects(
  { channel, sender, type }: Selector,
  message: Pick<Message, 'channel' | 'sender' | 'type'>,
): boolean {
  return (
    (channel === undefined || channel === message.channel) &&
    (sender === undefined || sender === message.sender) &&
    (type === undefined || type === message.type)
  );
}

/** Checks the names in a setting that holds named selectors, and spells them as they are registered. */
export function checkSelectors<Given extends Selector>(
  directory: Directory,
  field: string,
  selectors: Record<string, Given>,
): Record<string, Given> {
  const entries = Object.entries(selectors).map(([name, given]) => {
    const checked = { ...given };
    if (given.channel !== undefined)
      checked.channel = registeredName(directory, 'channel', `${field}.${name}.channel`, given.channel);
    if (given.sender !== undefined && given.sender !== noticeSender)
      checked.sender = registeredName(directory, 'member', `${field}.${name}.sender`, given.sender);
    return [name, checked] as const;
  });
  return Object.fromEntries(entries);
}

export function referenceTo({
  id,
  channel,
  sender,
  type,
  correlationId,
}: MessageReference): MessageReference {
  return { id, channel, sender, type, correlationId };
}
