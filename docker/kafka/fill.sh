# shellcheck shell=bash disable=SC2154
# Sourced by build.sh, to fill $root with Kafka $version, and with a small copy of this machine's Java.
unpack "$root" libc6 libgcc-s1 libstdc++6 zlib1g dash

jlink --add-modules java.se,jdk.unsupported,jdk.management,jdk.crypto.ec --no-header-files --no-man-pages --output "$root/opt/java"
"$root/opt/java/bin/java" -Xshare:dump >/dev/null
mvn --batch-mode --quiet --strict-checksums --file "$context/pom.xml" -Dkafka="$version" \
  org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies -DincludeScope=runtime -DoutputDirectory="$root/opt/kafka/libs"

mkdir -p "$root/etc/kafka/docker" "$context/data"
mkdir -m 1777 "$root/tmp"
touch "$context/data/.keep" # an empty folder would lose its owner
printf '%s\n' root:x:0:0::/root:/bin/sh appuser:x:1000:1000::/tmp:/bin/sh >"$root/etc/passwd"
printf '%s\n' root:x:0: appuser:x:1000: >"$root/etc/group"
install -m 755 "$broker/run.sh" "$root/etc/kafka/docker/run"
chmod -R a+rX "$root"
