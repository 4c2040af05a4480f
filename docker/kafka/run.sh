#!/bin/sh
# Does what matters of the official command: it takes the mounted configuration, formats a new data folder, and runs the server.
# shellcheck disable=SC2086
set -eu
config=/mnt/shared/config
export CLASSPATH='/opt/kafka/libs/*'
java -XX:TieredStopAtLevel=1 kafka.tools.StorageTool format --ignore-formatted \
  --cluster-id "${CLUSTER_ID:-5L6g3nShT-eMCtK--X86sw}" --config $config/server.properties
exec java ${KAFKA_HEAP_OPTS:-} ${KAFKA_JVM_PERFORMANCE_OPTS:-} -Dlog4j2.configurationFile=$config/log4j2.yaml kafka.Kafka $config/server.properties
