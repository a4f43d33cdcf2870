import { fork } from 'node:child_process';
import { once } from 'node:events';
import { loopback, portChooser } from '../../cli/launcher/ports.js';
import { posting } from '../doors/entrances.js';
import type { Contender } from '../workload.js';

/** An Express route in its own process, which reads the body and keeps nothing. A message counts when it is answered. */
export function bareExpress(): Contender {
  return {
    name: 'bare Express',
    async open({ onMessage }) {
      const port = await portChooser()();
      const server = fork(new URL('express-main.js', import.meta.url), [String(port)]);
      await once(server, 'message');
      const route = posting(`http://${loopback}:${port}`, { 'content-type': 'application/octet-stream' });
      return {
        send: (body, strand) => route.send(body, strand).then(() => onMessage(0, body)),
        close: () => route.close().finally(() => server.disconnect()),
      };
    },
  };
}
