/**
 * What a session that acts as an alliance may change. Any ally can act so, and that must give no power over the
 * alliance or the other allies.
 */
export const allowedToAlliances = new Set([
  'send',
  'sendToMember',
  'postEntries',
  'request',
  'requestOfMember',
  'ask',
  'askOfMember',
  'gather',
  'uploadAttachment',
  'withdrawMessage',
  'attachCondition',
  'askForRight',
  'withdrawRequest',
  'logOut',
]);
