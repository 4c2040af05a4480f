# shellcheck shell=bash disable=SC2154
# Sourced by build.sh, to fill $root with NATS $version.
module=github.com/nats-io/nats-server/v2
if [[ $(go list -m -f '{{.Version}}' $module) == "v$version" ]]; then
  # Building the lab has compiled this version already, perhaps against the C library.
  unpack "$root" libc6
  go build -o "$root/nats-server" $module
else
  GOBIN=$root CGO_ENABLED=0 go install "$module@v$version"
fi
