import type { AttachmentDescription } from '../../sdk/protocol/api/messages.js';
import type { FieldError } from '../../sdk/protocol/errors.js';
import { fold } from './bundle.js';
import type { RequiredAttachment } from './settings.js';

export function missingAttachments(
  required: RequiredAttachment[],
  given: AttachmentDescription[],
): FieldError[] {
  return required
    .filter((wanted) => given.filter((attachment) => fits(attachment, wanted)).length < (wanted.count ?? 1))
    .map((wanted) => ({ field: 'attachments', message: `must include ${describe(wanted)}` }));
}

function fits(attachment: AttachmentDescription, { name, contentType = '*/*' }: RequiredAttachment): boolean {
  if (name !== undefined && fold(name) !== fold(attachment.name)) return false;
  const parts = partsOf(attachment.contentType);
  return partsOf(contentType).every((part, index) => part === '*' || part === parts[index]);
}

function partsOf(contentType: string): string[] {
  return contentType.replace(/;.*/s, '').trim().toLowerCase().split('/');
}

function describe({ name, contentType, count = 1 }: RequiredAttachment): string {
  const words = [
    count === 1 ? 'a file' : `${count} files`,
    name && `named ${name}`,
    contentType && `of type ${contentType}`,
  ];
  return words.filter(Boolean).join(' ');
}
