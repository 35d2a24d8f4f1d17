# The context is assets/xds, which `npm run bundle` fills.
FROM public.ecr.aws/docker/library/node:22-bookworm-slim
COPY index.js /app/index.js
USER 65532:65532
ENTRYPOINT ["node", "/app/index.js"]
