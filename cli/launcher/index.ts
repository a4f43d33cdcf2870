export { type GatewayProcess, startGatewayProcess } from './gateway-process.js';
export { startServers } from './launch.js';
export { type NatsServer, startNats } from './nats.js';
export type { ServerProcess, Servers } from './servers.js';
