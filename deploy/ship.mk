# Installing, packaging and the checks of what ships. The Makefile includes this.

GORELEASER ?= deploy/tool goreleaser
HELM ?= deploy/tool helm
CHART := deploy/helm/lag-exporter

# A tag such as v1.2.3 names its own commit. Any other commit is a snapshot, named
# by its time and hash so that it sorts after the last tag. Without Git both stay
# empty, and the binary says that it does not know.
VERSION :=
REVISION :=
ifneq ($(wildcard .git),)
git_tag = $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*.[0-9]*.[0-9]*' $1 2>/dev/null))
git_stamp = $(shell TZ=UTC git log -1 --no-show-signature --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h)
git_dirty := $(if $(shell git status --porcelain),dirty)
git_base := $(call git_tag,--abbrev=0)
# After a +, a hyphen would reach the version of the rpm, which may have none.
snapshot = $(if $(git_base),$(git_base)+$(subst -,.,$(git_stamp))$(git_dirty:%=.%),0.0.0-$(git_stamp)$(git_dirty:%=+%))
REVISION := $(shell git rev-parse HEAD)$(if $(git_dirty),-modified)
VERSION := $(if $(REVISION),$(or $(if $(git_dirty),,$(call git_tag,--exact-match)),$(snapshot)))
SOURCE_DATE_EPOCH ?= $(shell git log -1 --no-show-signature --format=%ct)
endif

version_package := github.com/prometheus/common/version
GO_LDFLAGS = -s -w -X $(version_package).Version=$(VERSION) -X $(version_package).Revision=$(REVISION)
GO_BUILD_FLAGS = -trimpath -ldflags '$(GO_LDFLAGS)'
need_version = $(if $(VERSION),,$(error Outside a Git clone, give the version: make $@ VERSION=1.2.3))

.PHONY: version install dist helm-lint helm-package tidy-check govulncheck actionlint

version:
	@echo '$(VERSION)'

install:
	CGO_ENABLED=0 go install $(GO_BUILD_FLAGS) .
	@path=$$(go list -f '{{.Target}}' .); echo "Installed $$path"; \
	[ "$$(command -v lag_exporter)" = "$$path" ] || echo "To run it by name, put $${path%/*} first on PATH."

# GoReleaser always runs as for a snapshot: that publishes nothing and needs no remote.
dist:
	$(need_version)
	rm -rf dist && mkdir -p dist/manual
	CGO_ENABLED=0 go build $(GO_BUILD_FLAGS) -o dist/manual/ .
	cd dist/manual && ./lag_exporter --help-man >lag_exporter.1 && gzip -9n <lag_exporter.1 >lag_exporter.1.gz
	cd dist/manual && ./lag_exporter --completion-script-bash >lag_exporter.bash && ./lag_exporter --completion-script-zsh >_lag_exporter
	VERSION='$(VERSION)' GO_LDFLAGS='$(GO_LDFLAGS)' SOURCE_DATE_EPOCH='$(SOURCE_DATE_EPOCH)' $(GORELEASER) release --snapshot $(GORELEASER_FLAGS)
	rm -r dist/manual

helm-lint:
	for values in $(CHART)/examples/*.yaml; do $(HELM) lint --strict --quiet --kube-version 1.30.0 --values $$values $(CHART) || exit; done

# The archive holds copies of the rules and dashboards that the chart links to.
helm-package:
	$(need_version)
	$(HELM) package --version '$(VERSION)' --app-version '$(VERSION)' --destination dist $(CHART)

tidy-check:
	go mod tidy -diff
	go -C grafana mod tidy -diff

# This asks vuln.go.dev.
govulncheck:
	deploy/tool govulncheck ./...

actionlint:
	deploy/tool actionlint .github/workflows/*.yml
