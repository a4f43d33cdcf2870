import { prepareStylesheet } from '../../stylesheets/runner.js';
import { bounded, type Check } from '../findings.js';
import { readReport } from './report.js';

export default function prepare(_setup: undefined, compiled: Buffer): Check {
  const run = prepareStylesheet(compiled);
  return (document) => {
    const report = run(document);
    return bounded('errors' in report ? report.errors : readReport(report));
  };
}
