#!/usr/bin/env bash
# Builds stand-ins for the official images, on a machine that can reach no image registry.
#
#     docker/build.sh [BROKER:VERSION ...]     such as nats:2.14.10; with none, the default versions
#
# It needs a Docker engine and a Debian-like system with current package lists, and takes packages from
# apt's own sources. NATS also needs Go, RabbitMQ micromamba, and Kafka Maven and a JDK of version 17
# or later. An image that is up to date is kept.
set -euo pipefail
cd "$(dirname "$0")"

# unpack ROOT PACKAGE... puts the files of Debian packages under ROOT, and installs nothing.
unpack() {
  local root=$1 debs=$1.debs dir deb
  shift
  mkdir -p "$debs"
  for dir in bin sbin lib lib64; do
    mkdir -p "$root/usr/$dir"
    ln -sfn "usr/$dir" "$root/$dir"
  done
  (cd "$debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@") ||
    { echo "cannot download $*; run apt-get update" >&2; return 1; }
  for deb in "$debs"/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --exclude=./usr/share --exclude=gconv -C "$root"
  done
  rm -r "$debs"
}

build() (
  broker=${1%%:*} version=${1#*:}
  if [[ ! $1 =~ ^[a-z]+:[0-9][0-9A-Za-z.-]*$ || ! -f $broker/fill.sh ]]; then
    echo "cannot build \"$1\": give BROKER:VERSION, where BROKER is one of: $(echo */ | tr -d /)" >&2
    exit 2
  fi
  image=brokerlab-standin-$broker:$version
  recipe=$(cat build.sh "$broker"/* | cksum)
  if [[ $(docker image inspect --format '{{index .Config.Labels "brokerlab.recipe"}}' "$image" 2>/dev/null) == "$recipe" ]]; then
    echo "$image is up to date"
    exit
  fi
  context=$(mktemp -d)
  trap 'rm -rf "$context"' EXIT
  cp "$broker"/* "$context"
  root=$context/root
  # shellcheck source=/dev/null
  . "$broker/fill.sh"
  # BuildKit is a plugin that an engine may lack.
  if ! log=$(DOCKER_BUILDKIT=0 docker build --force-rm --label "brokerlab.recipe=$recipe" --tag "$image" "$context" 2>&1); then
    echo "$log" >&2
    exit 1
  fi
  echo "built $image"
)

docker version >/dev/null
if (($# == 0)); then
  for dir in */; do
    set -- "$@" "${dir%/}:$(sed -n 's/.*DefaultVersion: *"\(.*\)".*/\1/p' ../drivers/"$dir"*.go)"
  done
fi
for wanted; do
  build "$wanted"
done
