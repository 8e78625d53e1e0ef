#!/usr/bin/env bash
# Runs the core suite on older releases of Kafka and Spark. Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")"

core() {
	echo "Kafka $1, Spark $2"
	E2E_KAFKA=$1 E2E_SPARK=$2 go test -tags e2e -count=1 -timeout 18m ./core "${@:3}"
}

core 3.6.2 3.5.10 "$@"
core 2.4.1 3.5.10 "$@"
