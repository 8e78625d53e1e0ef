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
          files: ["**/lag/**", "!$test"]
          list-mode: lax # all that is not denied is allowed, and the longer prefix wins
          allow: [lag_exporter/lag]
          deny:
            - pkg: lag_exporter/
            - pkg: net
            - pkg: os
            - pkg: github.com/twmb
            - pkg: github.com/prometheus
        sources-know-only-the-model:
          files: ["**/kafka/*.go", "**/sparkcheckpoint/*.go", "!$test", "!**/e2e/**"]
          list-mode: lax
          allow: [lag_exporter/lag]
          deny:
            - pkg: lag_exporter/
            - pkg: github.com/aws
        the-collector-knows-no-store-and-no-output:
          files: ["**/collector/**", "!$test"]
          list-mode: lax
          allow: [lag_exporter/lag, lag_exporter/kafka, lag_exporter/collector]
          deny:
            - pkg: lag_exporter/
            - pkg: github.com/aws
        settings-and-stores-know-nothing-that-uses-them:
          files: ["**/internal/{config,setting,auth,awsconfig}/**", "**/sparkcheckpoint/**", "!$test"]
          deny:
            - pkg: lag_exporter/collector
            - pkg: lag_exporter/internal/compat
            - pkg: lag_exporter/internal/output
        only-commands-know-the-server:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/server/**", "!$test"]
          deny:
            - pkg: lag_exporter/internal/cli
            - pkg: lag_exporter/internal/server
        only-notifiers-among-outputs-know-burrow:
          files: ["**/internal/output/**", "!**/internal/output/notify/**", "!$test"]
          deny:
            - pkg: lag_exporter/internal/compat
        the-product-has-no-test-fixture:
          files: ["$all", "!$test", "!**/e2e/**", "!**/internal/test*/**", "!**/{lagtest,viewtest,storetest}/**"]
          deny:
            - pkg: testing
            - pkg: net/http/httptest
            - pkg: lag_exporter/e2e
            - pkg: lag_exporter/internal/test
            - pkg: lag_exporter/internal/output/view/viewtest
            - pkg: lag_exporter/lag/lagtest
            - pkg: lag_exporter/sparkcheckpoint/storetest
        the-product-starts-no-process:
          files: ["$all", "!$test", "!**/e2e/**"]
          deny:
            - pkg: os/exec
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
