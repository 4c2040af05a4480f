#!/bin/sh
# Does what matters of the official entry point: the server owns its data, and does not run as root.
set -eu
if [ -n "${RABBITMQ_VM_MEMORY_HIGH_WATERMARK:-}" ]; then
  echo "RABBITMQ_VM_MEMORY_HIGH_WATERMARK is refused; use a configuration file" >&2
  exit 1
fi
case "$(id -u) $1" in
"0 rabbitmq"*)
  [ "$1" != rabbitmq-server ] || chown -R rabbitmq /var/lib/rabbitmq
  exec setpriv --reuid=999 --regid=999 --clear-groups "$@"
  ;;
esac
exec "$@"
