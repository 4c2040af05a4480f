# Takes the same command, configuration, user and paths as apache/kafka:VERSION.
FROM scratch
COPY root/ /
COPY --chown=1000:1000 data/ /var/lib/kafka/data/
ENV PATH=/opt/java/bin:/usr/bin
USER appuser
VOLUME /var/lib/kafka/data
EXPOSE 9092
CMD ["/etc/kafka/docker/run"]
