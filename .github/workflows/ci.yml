name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "17 5 * * 1" # vulnerabilities are found without any push

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: golang:1.26-bookworm # .ci/run expects Debian and root
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  govulncheck:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - run: make govulncheck

  dist:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the version comes from the tags
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make dist helm-package
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: |
            dist/release/*.tar.gz
            dist/release/*.zip
            dist/release/*.deb
            dist/release/*.rpm
            dist/release/checksums.txt
            dist/*.tgz
