import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Each folder may import only the folders before it. */
const layers = ['sdk', 'platform', 'extensions', 'admin-service', 'broker', 'cli'];

const onlyAmqpFolder = { name: 'amqplib', message: 'Only broker/amqp talks to RabbitMQ.' };

const onlyPublicApi = {
  regex: '^node:|^(\\.\\./)+(sdk/(?!protocol/)|platform|broker|cli|registry|routes|sessions)',
  message: 'The console runs in a browser, and knows only the public API.',
};

function importRule(layer, paths = [onlyAmqpFolder]) {
  const above = [...layers.slice(layers.indexOf(layer) + 1), 'tests', 'bench', 'examples'];
  const patterns = [{ regex: `^(\\.\\./)+(${above.join('|')})/`, message: 'Imports run one way.' }];
  if (layer !== 'sdk' && layer !== 'cli') {
    patterns.push({ regex: '^(\\.\\./)+sdk/(?!protocol/)', message: 'The server uses only sdk/protocol.' });
  }
  return { 'no-restricted-imports': ['error', { paths, patterns }] };
}

export default defineConfig(
  { ignores: ['dist', 'coverage', '.quayside'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: ['tests/**'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      // TypeORM and winston declare option shapes as classes.
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  { files: ['tests/**/*.ts'], extends: [typescript.configs.recommended] },
  ...layers.map((layer) => ({ files: [`${layer}/**/*.ts`], rules: importRule(layer) })),
  {
    files: ['admin-service/console/**/*.{ts,tsx}'],
    languageOptions: { globals: globals.browser },
    rules: { 'no-restricted-imports': ['error', { patterns: [onlyPublicApi] }] },
  },
  { files: ['broker/amqp/*.ts'], rules: importRule('broker', []) },
);
