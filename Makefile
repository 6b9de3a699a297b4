VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo 0.1.0-dev)
COMMIT ?= $(shell git describe --always --dirty --abbrev=12 --exclude '*' 2>/dev/null)
PREFIX ?= /usr/local
GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X tsload/internal/cli.version=$(VERSION) -X tsload/internal/cli.commit=$(COMMIT)'
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
SAMPLE = testdata/corpus/iotdb-2.0-tree.tsfile
FUZZTIME ?= 2m

# IOTDB_LIBS, if set, is the class path of another IoTDB, such as "$IOTDB_HOME/lib/*".
NODE = internal/apache/node/node
IOTDB_DIR ?= .iotdb
IOTDB_PORT ?= 6667
E2E_PORT ?= 26667
JOB_PORT ?= 27400

.PHONY: build demo test race lint fuzz interop import-data s3 iotdb-up iotdb-down e2e s3-load job history live soak bench install dist clean

build:
	$(GO_BUILD) -o bin/tsload ./cmd/tsload

demo: build
	bin/tsload split $(SAMPLE) --interval 1d --out demo.split --force
	bin/tsload verify demo.split --source $(SAMPLE)

test:
	go test ./...

race:
	CGO_ENABLED=1 go test -race -short ./internal/pipeline ./internal/storage ./internal/source ./internal/view ./internal/split ./internal/verify ./internal/backfill ./internal/journal ./internal/load ./internal/load/live ./internal/iotdb/...

lint:
	go vet -tags interop,e2e,s3 ./...
	golangci-lint run

fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			echo $$package $$target; go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 0s $$package; \
		done; \
	done

interop:
	go test -tags interop -count=1 ./internal/apache ./internal/apache/bench

import-data:
	go test -tags interop -count=1 -run ImportData ./internal/apache -import-port $(E2E_PORT)

# The tests mostly wait for their servers, so more run at once than there are cores.
s3:
	go test -tags s3 -count=1 -parallel 8 ./internal/storage/e2e $(S3FLAGS)

iotdb-up:
	$(NODE) up $(IOTDB_DIR) $(IOTDB_PORT)

iotdb-down:
	$(NODE) down $(IOTDB_DIR)

# $(call with-node,COMMAND) runs a command against a new node, and removes the node afterwards.
with-node = @set -e; dir=$$(mktemp -d); trap '$(NODE) kill $$dir; rm -rf $$dir' EXIT; trap 'exit 130' INT TERM; \
	$(NODE) up $$dir $(E2E_PORT) time_partition_interval=86400000; \
	export TSLOAD_E2E_PORT=$(E2E_PORT) TSLOAD_E2E_DIR=$$dir; $(1)
E2E_TEST = go test -tags e2e -count=1 -p 1 -timeout 1h

e2e:
	$(call with-node,$(E2E_TEST) ./internal/iotdb ./internal/iotdb/iotdbtest ./internal/compat ./internal/readback ./internal/privilege ./internal/schema; \
		$(E2E_TEST) ./internal/apache/e2e $(E2EFLAGS))
	$(E2E_TEST) -run 'RealServer/iot.*-ASYNC' ./internal/recovery
	$(E2E_TEST) ./internal/apache/history

s3-load:
	$(call with-node,go test -tags s3 -count=1 -run Load ./internal/storage/e2e)

# Most of its time is the Job controller's waits before retries, which the tests spend together.
job:
	$(E2E_TEST) -parallel 8 ./internal/deploytest -port $(JOB_PORT) $(JOBFLAGS)

# SOURCE_LIBS and DESTINATION_LIBS are class paths, as IOTDB_LIBS is. What fails is kept in bin/history.
# The histories of SEEDS end in a flush, and those of KILLED_SEEDS in a kill. Either may be empty.
# CONSENSUS is the source's protocol, simple or iot.
SEEDS ?= 1-30
KILLED_SEEDS ?= 1-30
SOURCE_LIBS ?= $(IOTDB_LIBS)
DESTINATION_LIBS ?= $(IOTDB_LIBS)
HISTORY_TEST = $(E2E_TEST) -v ./internal/apache/history -keep '$(CURDIR)/bin/history' -consensus '$(CONSENSUS)' \
	-source-libs '$(SOURCE_LIBS)' -destination-libs '$(DESTINATION_LIBS)'
history:
	$(HISTORY_TEST) -run Histories -seeds '$(SEEDS)' -killed-seeds '$(KILLED_SEEDS)' $(HISTORYFLAGS)

# Between two rounds the source or the destination is stopped or killed, by turns.
ROUNDS ?= 9
live:
	$(HISTORY_TEST) -run Live -live-rounds $(ROUNDS) $(HISTORYFLAGS)

soak:
	$(call with-node,$(E2E_TEST) -v -run Soak ./internal/apache/e2e -soak 10000)

bench:
	go run ./internal/apache/bench $(BENCHFLAGS)

install: build
	mkdir -p $(DESTDIR)$(PREFIX)/bin
	install -m 755 bin/tsload $(DESTDIR)$(PREFIX)/bin/tsload

dist:
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		name=tsload-$(VERSION)-$$platform; echo $$name; mkdir -p dist/$$name/$(dir $(SAMPLE)); \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(GO_BUILD) -o dist/$$name/ ./cmd/tsload; \
		cp -R LICENSE README.md docs deploy dist/$$name; cp $(SAMPLE) dist/$$name/$(SAMPLE); \
		go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/tsload | sort -u | \
			{ echo "Go $$(go env GOROOT)"; cat; } | while read -r module dir; do \
				echo "== $$module"; for file in "$$dir"/LICENSE* "$$dir"/NOTICE* "$$dir"/UNLICENSE; do [ ! -f "$$file" ] || cat "$$file"; done; \
			done > dist/$$name/THIRD-PARTY-LICENSES; \
		case $$platform in windows-*) (cd dist && zip -qr $$name.zip $$name);; *) tar -C dist -czf dist/$$name.tar.gz $$name;; esac; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 tsload-* > SHA256SUMS

clean:
	rm -rf bin dist demo.split
