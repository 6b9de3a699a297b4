VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo 0.1.0-dev)
PREFIX ?= /usr/local
GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X tsload/internal/cli.version=$(VERSION)'
SAMPLE = testdata/corpus/iotdb-2.0-tree.tsfile
FUZZTIME ?= 2m

.PHONY: build demo test lint interop bench fuzz install clean

build:
	$(GO_BUILD) -o bin/tsload ./cmd/tsload

demo: build
	bin/tsload split $(SAMPLE) --interval 1d --out demo.split --force
	bin/tsload verify demo.split --source $(SAMPLE)

test:
	go test ./...

interop:
	go test -tags interop -count=1 ./internal/apache/...

bench:
	go run ./internal/apache/bench $(BENCHFLAGS)

install: build
	mkdir -p $(DESTDIR)$(PREFIX)/bin
	install -m 755 bin/tsload $(DESTDIR)$(PREFIX)/bin/tsload

clean:
	rm -rf bin dist demo.split
