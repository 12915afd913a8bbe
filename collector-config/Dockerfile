# The processor, or with `--target gate` the gate. From the root of a checkout:
#   docker build -f collector-config/Dockerfile -t runledger .
FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim AS base
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/cli/index.js /usr/local/bin/runledger && install -d -o node -g node /data
USER node
VOLUME /data
ENV RUNLEDGER_DATA=/data

FROM base AS gate
EXPOSE 4320
HEALTHCHECK --interval=10s CMD ["node", "-e", "fetch('http://127.0.0.1:4320/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["runledger", "gate", "--listen=0.0.0.0:4320"]

FROM base
EXPOSE 4317 4318 4319
HEALTHCHECK --interval=10s CMD ["node", "-e", "fetch('http://127.0.0.1:4318/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["runledger", "serve", "--http=0.0.0.0:4318", "--grpc=0.0.0.0:4317", "--web=0.0.0.0:4319", "--data=/data"]
