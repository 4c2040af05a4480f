# shellcheck shell=bash disable=SC2154
# Sourced by build.sh, to fill $root with RabbitMQ $version.
unpack "$root" libc6 libc-bin busybox dash util-linux libcap-ng0
for tool in $("$root/bin/busybox" --list); do
  [[ -e $root/bin/$tool ]] || ln -s busybox "$root/bin/$tool"
done

prefix=/opt/rabbitmq
# With --quiet, micromamba would hide its errors too.
log=$(micromamba create --yes --prefix "$root$prefix" --relocate-prefix $prefix \
  --override-channels --channel conda-forge "rabbitmq-server==$version" 2>&1) || { echo "$log" >&2; exit 1; }
rm -rf "$root$prefix"/{include,man,share/{doc,man},lib/perl5,lib/erlang/{doc,man},lib/erlang/lib/*/{doc,examples,src}}
# As in the official image, configuration is under /etc and data under /var.
sed -i 's/^SYS_PREFIX=.*/SYS_PREFIX=/' "$root$prefix/lib/rabbitmq/sbin/rabbitmq-defaults"

mkdir -p "$root"/etc/rabbitmq/conf.d
mkdir -p -m 1777 "$root"/{tmp,var/lib/rabbitmq,var/log/rabbitmq}
printf '%s\n' root:x:0:0::/root:/bin/sh rabbitmq:x:999:999::/var/lib/rabbitmq:/bin/sh >"$root/etc/passwd"
printf '%s\n' root:x:0: rabbitmq:x:999: >"$root/etc/group"
printf '%s\n' 'loopback_users.guest = false' 'log.console = true' >"$root/etc/rabbitmq/conf.d/10-defaults.conf"
echo '[rabbitmq_management,rabbitmq_prometheus].' >"$root/etc/rabbitmq/enabled_plugins"
install -m 755 "$broker/entrypoint.sh" "$root/bin/docker-entrypoint.sh"
chmod -R a+rX "$root"
