# Build from the repository's root: docker build --file docker/Dockerfile .

FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
# The native modules ship prebuilt, so no install script and no compiler is needed.
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && rm -rf dist/bench dist/examples dist/*.tsbuildinfo

FROM node:22-bookworm-slim
ENV NODE_ENV=production QUAYSIDE_HOST=0.0.0.0 QUAYSIDE_PORT=8080
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/quayside
# The image's "node" account, by number, which Kubernetes needs to verify runAsNonRoot.
USER 1000:1000
EXPOSE 8080
# The check sends no secret, and a certificate would not name the loopback address.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "--eval", "require(process.env.QUAYSIDE_TLS_CERT ? 'https' : 'http').get({ host: '127.0.0.1', port: process.env.QUAYSIDE_PORT, path: '/readyz', rejectUnauthorized: false }, ({ statusCode }) => process.exit(statusCode === 200 ? 0 : 1))"]
ENTRYPOINT ["quayside"]
CMD ["serve"]
