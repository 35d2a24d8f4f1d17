# The context is assets/operator, which `npm run bundle` fills.
# Go compiles for the target on the builder's own architecture, so no emulation is needed.
FROM --platform=$BUILDPLATFORM public.ecr.aws/docker/library/golang:1.26-bookworm AS build
WORKDIR /src
COPY render/go.mod render/go.sum ./
RUN go mod download
COPY render/ ./
ARG TARGETARCH
# These flags give the very program that the suites test. A render runs none of the generated Kubernetes code, so it is not optimized.
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false -ldflags='-s -w' -gcflags=all=-dwarf=false \
    -gcflags='k8s.io/api/...=-dwarf=false -N -l' -gcflags='k8s.io/client-go/...=-dwarf=false -N -l' -o eks-access-render .

FROM public.ecr.aws/docker/library/node:22-bookworm-slim
COPY --from=build /src/eks-access-render /usr/local/bin/
# Under a strict umask, the installed file is readable by its owner alone.
COPY --chmod=755 index.js /app/index.js
USER 65532:65532
# A heap that grows in smaller steps takes about a tenth less memory, for the same CPU time.
ENTRYPOINT ["node", "--max-semi-space-size=8", "--heap-growing-percent=30", "/app/index.js"]
