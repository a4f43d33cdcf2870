import { TestEnvironment } from 'jest-environment-node';
import { removeInstallations } from './leftovers.js';

/**
 * Jest loads every module anew for each test file, which for the gateway takes longer than most files' tests.
 * So the built one is loaded outside the sandbox, once for each worker.
 */
export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.loadBuiltGateway = () => import('../../dist/cli/gateway.js');
    this.global.createdDatabases = [];
  }

  async teardown() {
    try {
      await removeInstallations(this.global.createdDatabases);
    } finally {
      await super.teardown();
    }
  }
}
