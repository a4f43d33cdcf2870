import { defineConfig } from 'vite';

export default defineConfig({
  // Relative addresses, so that a proxy may put the gateway under any path.
  base: './',
  logLevel: 'warn',
  // The content security policy allows no data: URLs.
  build: {
    outDir: '../../dist/console',
    emptyOutDir: true,
    assetsInlineLimit: 0,
    license: { fileName: 'assets/licences.md' },
  },
  // For `npx vite admin-service/console` beside `npm start`.
  server: { proxy: { '^/(v1/|openapi.json)': 'http://127.0.0.1:8080' } },
});
