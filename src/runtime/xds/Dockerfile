# The context is assets/xds, which `npm run bundle` fills.
FROM public.ecr.aws/docker/library/node:22-bookworm-slim
# Under a strict umask, the installed file is readable by its owner alone.
COPY --chmod=755 index.js /app/index.js
USER 65532:65532
# A heap that grows in smaller steps takes about a tenth less memory, for the same CPU time.
ENTRYPOINT ["node", "--max-semi-space-size=8", "--heap-growing-percent=30", "/app/index.js"]
