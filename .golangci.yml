version: "2"

run:
  build-tags: [e2e]

linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - modernize
    - nolintlint
    - revive
    - sloglint
    - unconvert
    - usetesting
  settings:
    depguard:
      rules:
        the-model-is-pure:
          files: ["**/lag/*.go", "!$test"]
          deny:
            - pkg: lag_exporter/
            - pkg: net
            - pkg: os
        sources-know-only-the-model:
          files: ["**/kafka/*.go", "**/sparkcheckpoint/*.go", "!$test", "!**/e2e/**"]
          deny:
            - pkg: lag_exporter/collector
            - pkg: lag_exporter/internal
        the-product-starts-no-process:
          files: ["$all", "!$test", "!**/e2e/**"]
          deny:
            - pkg: os/exec
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
