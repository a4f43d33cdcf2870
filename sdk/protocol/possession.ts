/**
 * What a member signs with a client certificate's key when it adds the certificate. A certificate is public, so
 * without this anyone could claim another's, and be taken for its holder.
 */
export function possessionStatement(member: string): string {
  return `Quayside certificate of ${member}`;
}
