#!/usr/bin/env bash
# Runs one Apache Kafka node on loopback, with the authorizer and share groups, until its input closes.
#
#   node.sh DIR
#
# Once it answers it prints one line: the address without login (a super user), the SASL_SSL address,
# and the password of alice, who has no permissions. The jars come from HUBDECK_TEST_CLASSPATH.
set -euo pipefail

INTEROP=$(cd "$(dirname "$0")/.." && pwd)
KAFKA_LIBS=$(dirname "${HUBDECK_TEST_CLASSPATH#*:}")
# shellcheck source=tests/interop/kafka.sh
source "$INTEROP/kafka.sh"

trap '{ kill -9 "$KAFKA_PID" || true; wait; } 2>/dev/null' EXIT
start_kafka "$1" \
  authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer super.users=User:ANONYMOUS \
  offsets.topic.num.partitions=3 share.coordinator.state.topic.num.partitions=3 \
  share.coordinator.state.topic.replication.factor=1 share.coordinator.state.topic.min.isr=1 \
  group.streams.initial.rebalance.delay.ms=0
echo "$HUBDECK_TEST_KAFKA $HUBDECK_TEST_KAFKA_SASL_SSL $HUBDECK_TEST_KAFKA_PASSWORD"
cat >/dev/null
