apiVersion: v2
name: lag-exporter
description: Lag of Kafka consumer groups and Spark queries, for Prometheus
type: application
version: 0.0.0 # `make helm-package` sets the real one
