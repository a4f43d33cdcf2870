import { TestEnvironment } from 'jest-environment-node';

/**
 * Jest loads every module anew for each test file, which for the gateway takes longer than most files' tests.
 * So the built one is loaded outside the sandbox, once for each worker.
 */
export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.loadBuiltGateway = () => import('../../dist/cli/gateway.js');
  }
}
