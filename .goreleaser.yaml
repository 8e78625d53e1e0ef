# Run by `make dist`, which sets the variables and fills dist/manual.
version: 2
project_name: lag_exporter
dist: dist/release

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["{{ .Env.GO_LDFLAGS }}"]
    mod_timestamp: "{{ .Env.SOURCE_DATE_EPOCH }}"

archives:
  - wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - README*
      - CHANGELOG.md
      - docs
      - deploy/prometheus/*.yml
      - deploy/alertmanager/*.yml
      - deploy/keda
      - deploy/helm/lag-exporter/values.yaml
      - deploy/helm/lag-exporter/examples
      - grafana/dashboards/*.json
      - grafana/provisioning
      - {src: dist/manual/lag_exporter.1, dst: man, strip_parent: true}
      - {src: dist/manual/lag_exporter.bash, dst: completion, strip_parent: true}
      - {src: dist/manual/_lag_exporter, dst: completion, strip_parent: true}

checksum:
  name_template: checksums.txt

nfpms:
  - package_name: lag-exporter # Debian allows no underscore
    file_name_template: "{{ .PackageName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [deb, rpm]
    description: Lag of Kafka consumer groups and Spark queries, for Prometheus
    maintainer: lag_exporter
    section: net
    recommends: [ca-certificates]
    umask: 0o022
    scripts:
      postinstall: deploy/package/postinstall
      preremove: deploy/package/preremove
    contents:
      - {src: deploy/package/lag_exporter.service, dst: /usr/lib/systemd/system/lag_exporter.service}
      - {src: deploy/package/sysusers.conf, dst: /usr/lib/sysusers.d/lag_exporter.conf}
      - {src: deploy/package/tmpfiles.conf, dst: /usr/lib/tmpfiles.d/lag_exporter.conf}
      - src: deploy/package/lag_exporter.env
        dst: /etc/lag_exporter/lag_exporter.env
        type: config|noreplace
        file_info: {mode: 0o600}
      - {src: dist/manual/lag_exporter.1.gz, dst: /usr/share/man/man1/lag_exporter.1.gz}
      - {src: dist/manual/lag_exporter.bash, dst: /usr/share/bash-completion/completions/lag_exporter}
      - {src: dist/manual/_lag_exporter, dst: /usr/share/zsh/vendor-completions/_lag_exporter, packager: deb}
      - {src: dist/manual/_lag_exporter, dst: /usr/share/zsh/site-functions/_lag_exporter, packager: rpm}
      # The manual, and what it points to, as they lie in the repository.
      - {src: README.md, dst: /usr/share/doc/lag-exporter/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/lag-exporter/CHANGELOG.md}
      - {src: docs, dst: /usr/share/doc/lag-exporter/docs, type: tree}
      - {src: deploy/prometheus/*.yml, dst: /usr/share/doc/lag-exporter/deploy/prometheus/}
      - {src: deploy/alertmanager, dst: /usr/share/doc/lag-exporter/deploy/alertmanager, type: tree}
      - {src: deploy/keda, dst: /usr/share/doc/lag-exporter/deploy/keda, type: tree}
      - {src: deploy/helm/lag-exporter/values.yaml, dst: /usr/share/doc/lag-exporter/deploy/helm/lag-exporter/values.yaml}
      - {src: deploy/helm/lag-exporter/examples, dst: /usr/share/doc/lag-exporter/deploy/helm/lag-exporter/examples, type: tree}
      - {src: grafana/dashboards, dst: /usr/share/doc/lag-exporter/grafana/dashboards, type: tree}
      - {src: grafana/provisioning, dst: /usr/share/doc/lag-exporter/grafana/provisioning, type: tree}
      - {src: deploy/prometheus/*.yml, dst: /usr/share/lag_exporter/prometheus/}
      - {src: grafana/dashboards/*.json, dst: /usr/share/lag_exporter/dashboards/}
