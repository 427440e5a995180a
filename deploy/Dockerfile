# From the repository's root:
#   docker build -f deploy/Dockerfile -t cloister:VERSION .
#   docker build -f deploy/Dockerfile -t cloister:VERSION-cuda --target cuda .

# SQLite may be compiled in BUILD_IMAGE, so its C library must be no newer than those of the other two.
ARG BUILD_IMAGE=node:26-bookworm
ARG CPU_IMAGE=debian:trixie-slim
# The engine links CUDA 13's runtime and cuBLAS. The host supplies the driver.
ARG CUDA_IMAGE=nvidia/cuda:13.1.1-runtime-ubuntu24.04

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund && npm rebuild better-sqlite3
COPY . .
RUN npm run build

FROM build AS program-cpu
RUN npx tsx tools/bundle/main.ts --program-only --engine cpu --out /out

FROM build AS program-cuda
RUN npx tsx tools/bundle/main.ts --program-only --engine cuda --out /out

FROM ${CUDA_IMAGE} AS cuda
RUN apt-get update && apt-get install -y --no-install-recommends libatomic1 libstdc++6 && rm -rf /var/lib/apt/lists/*
COPY --from=program-cuda /out/cloister /opt/cloister
RUN install -d -o 65532 -g 0 -m 0770 /data && ln -s /opt/cloister/bin/cloister /usr/local/bin/ && cloister --version
ENV CLOISTER_HOME=/data HOME=/nonexistent
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["cloister"]
CMD ["serve"]

FROM ${CPU_IMAGE} AS cpu
RUN apt-get update && apt-get install -y --no-install-recommends libatomic1 libstdc++6 && rm -rf /var/lib/apt/lists/*
COPY --from=program-cpu /out/cloister /opt/cloister
RUN install -d -o 65532 -g 0 -m 0770 /data && ln -s /opt/cloister/bin/cloister /usr/local/bin/ && cloister --version
ENV CLOISTER_HOME=/data HOME=/nonexistent
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["cloister"]
CMD ["serve"]
