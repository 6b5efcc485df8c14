# `make image` builds the same image without a Docker engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=unknown
RUN make binary ARCH=$TARGETARCH VERSION=$VERSION && mv dist/linux-$TARGETARCH/gputally /gputally

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /gputally /bin/gputally
ENV PATH=/bin
USER 65534:65534
EXPOSE 10402/tcp
ENTRYPOINT ["/bin/gputally"]
