GOLANGCI_LINT ?= "$(CURDIR)/deploy/tool" golangci-lint

# Without this the AWS SDK asks a metadata address for credentials.
test race soak fuzz e2e e2e-slow e2e-compat bench: export AWS_EC2_METADATA_DISABLED := true

.PHONY: build test race soak trial fuzz lint e2e e2e-slow e2e-compat bench

build:
	CGO_ENABLED=0 go build $(GO_BUILD_FLAGS) .

test:
	go test ./...
	go -C grafana test ./...

race:
	CGO_ENABLED=1 go test -race -short ./...

soak:
	go test -v -count=1 -timeout 2h -run Soak ./internal/cli -soak 20000

FUZZ_TIME ?= 2m

# Go fuzzes one target at a time.
fuzz:
	git grep -oE '^func Fuzz\w+' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) "./$$(dirname "$$file")" || exit; \
	done

# Scores the verdict on simulated readers. TRIAL_FLAGS may hold -seed, -scale, -kind and -restart.
trial:
	go run ./lag/trial $(TRIAL_FLAGS)

lint:
	$(GOLANGCI_LINT) run
	cd grafana && $(GOLANGCI_LINT) run

e2e:
	go test -tags e2e -count=1 -p 1 -timeout 18m ./e2e/...

# The real-server tests that take many minutes each.
e2e-slow:
	go test -tags e2e,slow -count=1 -p 1 -timeout 1h -run '^TestSlow' ./e2e/...

e2e-compat:
	e2e/compat.sh

bench:
	go run -tags e2e ./e2e/bench $(BENCH_FLAGS)

include deploy/ship.mk
