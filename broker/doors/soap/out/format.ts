import type { Format } from '../../webhooks/formats.js';
import { type Letter, letterOf } from './letter.js';
import { callService, isRefusal } from './service.js';
import { Source } from './source.js';

/** Delivers to a SOAP service, plainly or as the source of a WS-ReliableMessaging sequence. */
export const soapFormat: Format = {
  messagesPerRequest: 1,
  open(connection) {
    const source = connection.endpoint.soap?.reliable ? new Source(connection) : undefined;
    return {
      async deliver([message]) {
        let letter: Letter;
        try {
          letter = await letterOf(connection, message);
        } catch (error) {
          if (!isRefusal(error)) throw error;
          return { outcome: 'rejected', error: `It cannot be sent by SOAP: ${error.message}` };
        }
        return source
          ? source.deliver(letter, message.envelope)
          : (await callService(connection, letter)).result;
      },
      rest: async () => source?.end(),
    };
  },
};
