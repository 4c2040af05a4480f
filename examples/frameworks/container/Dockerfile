# The Watermill worker and a shell, from no registry. The Makefile fills the build's folder.
FROM scratch
COPY busybox /bin/sh
COPY busybox /bin/cat
COPY watermill /worker
