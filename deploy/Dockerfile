# An image with tsload, certificates for TLS, and nothing else. See docs/large-jobs.md.
# Build it at the top of the repository: docker build -f deploy/Dockerfile -t tsload .

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY LICENSE Makefile ./
COPY cmd cmd
COPY internal internal
# What `tsload --version` prints. The builder has no Git history to take them from.
ARG VERSION
ARG COMMIT
RUN make install DESTDIR=image PREFIX=/usr/local
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt image/etc/ssl/certs/ca-certificates.crt
RUN install -D -m 644 LICENSE image/usr/local/share/tsload/LICENSE
RUN install -d -m 1777 image/tmp

FROM scratch
COPY --from=build /src/image /
ENV PATH=/usr/local/bin
ENV TMPDIR=/tmp
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["tsload"]
