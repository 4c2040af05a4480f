# Like nats:VERSION, this has no shell, and its entry point is the server.
FROM scratch
COPY root/ /
EXPOSE 4222 6222 8222
ENTRYPOINT ["/nats-server"]
