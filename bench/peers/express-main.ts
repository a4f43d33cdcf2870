import express from 'express';
import { loopback } from '../../cli/launcher/ports.js';

const application = express();
application.post('/', express.raw({ type: '*/*' }), (request, response) => {
  response.status(201).json({ size: (request.body as Buffer).length });
});
application.listen(Number(process.argv[2]), loopback, () => process.send?.('listening'));
process.on('disconnect', () => process.exit());
