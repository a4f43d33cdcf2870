/** A public key that a member has registered. */
export interface MemberKey {
  id: string;
}
