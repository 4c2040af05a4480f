# Takes the same command, configuration, user and paths as rabbitmq:VERSION-management.
FROM scratch
COPY root/ /
ENV PATH=/opt/rabbitmq/lib/rabbitmq/sbin:/opt/rabbitmq/bin:/usr/sbin:/usr/bin HOME=/var/lib/rabbitmq LANG=C.UTF-8
VOLUME /var/lib/rabbitmq
EXPOSE 4369 5671 5672 15671 15672 25672
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["rabbitmq-server"]
