import { builtProgram, startGatewayProcess } from '../../cli/launcher/gateway-process.js';

/** For a gateway that lives for seconds, in which V8's optimising compiler costs more than it saves. */
export function startBriefGateway(settings: Record<string, string>, logFile: string) {
  return startGatewayProcess(settings, logFile, ['--no-opt', builtProgram]);
}
