#!/usr/bin/env bash
# Runs Apache Kafka with a slow remote tier until its input closes, and prints its address.
#
#   tiered.sh DIR
#
# The classes and jars come from HUBDECK_TEST_CLASSPATH.
set -euo pipefail

INTEROP=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=tests/interop/kafka.sh
source "$INTEROP/kafka.sh"
KAFKA_LIBS=${HUBDECK_TEST_CLASSPATH%/\*}
trap 'kill -9 "${KAFKA_PID:-}" || true; wait' EXIT
start_kafka "$1" remote.log.storage.system.enable=true remote.log.storage.manager.class.name=SlowTier \
  remote.log.metadata.manager.listener.name=OPEN remote.log.manager.task.interval.ms=500 \
  rlmm.config.remote.log.metadata.topic.{replication.factor,min.isr,num.partitions}=1 \
  log.retention.check.interval.ms=500 log.initial.task.delay.ms=0 </dev/null
echo "$HUBDECK_TEST_KAFKA"
read -r || true
