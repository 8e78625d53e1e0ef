FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make build && mkdir /state

# CA certificates and time zones, and no shell.
FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /src/lag_exporter /usr/bin/lag_exporter
COPY --from=build --chown=65532:65532 /state /var/lib/lag_exporter
ENV LAG_EXPORTER_STATE_DIR=/var/lib/lag_exporter
VOLUME /var/lib/lag_exporter
# By number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
EXPOSE 11001
ENTRYPOINT ["/usr/bin/lag_exporter"]
