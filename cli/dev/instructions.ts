import { sampleChannel, sampleReceiver, type Samples, sampleSender } from './samples.js';
import type { Secrets } from './settings.js';

/** What `quayside dev` prints once it is ready. */
export function instructions(url: string, settingsFile: string, samples: Samples, secrets: Secrets): string {
  const channelUrl = `${url}/v1/channels/${sampleChannel}`;
  const firstSteps = [
    'Send a message, from another terminal:',
    `  ${sendCommand(channelUrl, secrets.senderPassword)}`,
    'Receive and acknowledge it:',
    `  ${receiveCommand(channelUrl, secrets.receiverPassword)}`,
  ];
  const summary = [
    `  Administrator  admin`,
    `  Password       ${samples.adminPassword ?? '(changed since the first start)'}`,
    `  Settings       ${settingsFile}`,
    `  Web console    ${url}/`,
    `  Command line   npx quayside login admin --url ${url}`,
    `  API            ${url}/openapi.json`,
  ];
  return [
    `\nQuayside is running at ${url}`,
    summary.join('\n'),
    ...(samples.obstacle === undefined ? firstSteps : [`The samples cannot be used. ${samples.obstacle}`]),
    'Press Ctrl-C to stop.',
  ].join('\n\n');
}

function sendCommand(channelUrl: string, password: string): string {
  const curl = `curl -sS -u ${sampleSender}:${password} -H 'Content-Type: text/plain'`;
  return `${curl} -w '\\n' --data-binary 'Hello from Quayside' ${channelUrl}/messages`;
}

/** Without the acknowledgement the same message would come again, and hold up those behind it. */
function receiveCommand(channelUrl: string, password: string): string {
  const curl = `curl -sS -u ${sampleReceiver}:${password} -H 'Content-Type: application/json'`;
  const receive = `${curl} -d '{"max":1,"waitSeconds":5}' ${channelUrl}/receive`;
  const acknowledge = `${curl} -d '{"receipts":["'"\${receipt%%\\"*}"'"]}' ${channelUrl}/acknowledge`;
  const show = `read -r answer; printf '%s\\n' "$answer"`;
  const findReceipt = `receipt=\${answer#*\\"receipt\\":\\"}`;
  return `${receive} | { ${show}; ${findReceipt}; [ "$receipt" = "$answer" ] || ${acknowledge}; }`;
}
