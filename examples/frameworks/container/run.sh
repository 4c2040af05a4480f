#!/usr/bin/env bash
# Runs a worker in a container, for brokerlab drill:
#
#     run.sh [OPTIONS OF DOCKER RUN] IMAGE -- COMMAND...
#
# Docker's client passes SIGTERM on, but a container outlives a client that gets SIGKILL. So a shell in the
# container kills the worker when its input ends, which it does when the client dies. The image needs sh and cat.
set -euo pipefail
options=()
while (($# > 0)) && [[ $1 != -- ]]; do
  options+=("$1")
  shift
done
if (($# < 2)); then
  echo "usage: run.sh [OPTIONS OF DOCKER RUN] IMAGE -- COMMAND..." >&2
  exit 2
fi
shift

# The client holds both ends of this pipe, so its input stays open for just as long as it lives.
pipe=$(mktemp -d)
mkfifo "$pipe/input"
exec <>"$pipe/input"
rm -r "$pipe"

# The relay listens on the host's loopback. -e takes each value from the lab's variables.
exec docker run --rm --interactive --init --network host --entrypoint sh \
  -e AMQP_URL -e CELERY_BROKER_URL -e SPRING_RABBITMQ_ADDRESSES -e NATS_URL -e PYTHONUNBUFFERED \
  -e QUEUE -e STREAM -e CONSUMER -e SUBJECT -e DEPENDENCY_HOST -e DEPENDENCY_PORT \
  "${options[@]}" -c 'exec 3<&0; (cat <&3; kill -KILL $$) & exec "$@"' sh "$@"
