# The context is assets/operator, which `npm run bundle` fills.
# Go compiles for the target on the builder's own architecture, so no emulation is needed.
FROM --platform=$BUILDPLATFORM public.ecr.aws/docker/library/golang:1.26-bookworm AS build
WORKDIR /src
COPY render/go.mod render/go.sum ./
RUN go mod download
COPY render/ ./
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/eks-access-render .

FROM public.ecr.aws/docker/library/node:22-bookworm-slim
COPY --from=build /out/eks-access-render /usr/local/bin/
COPY index.js /app/index.js
USER 65532:65532
ENTRYPOINT ["node", "/app/index.js"]
