"""A RabbitMQ worker that passes every drill. It needs pika.

    brokerlab drill --target rabbitmq-quorum --done 'done (\\d+)' -- python3 sound.py
"""
import json
import os
import time

import pika
from pika.adapters.blocking_connection import BlockingChannel
from pika.spec import Basic, BasicProperties

QUEUE = os.environ["QUEUE"]


def handle(channel: BlockingChannel, method: Basic.Deliver, _properties: BasicProperties, body: bytes) -> None:
    assert method.delivery_tag is not None
    try:
        n = json.loads(body)["n"]
    except (ValueError, KeyError, TypeError):
        # It would be no more readable the next time.
        channel.basic_reject(method.delivery_tag, requeue=False)
        return
    time.sleep(0.05)  # the work
    print("done", n, flush=True)
    channel.basic_ack(method.delivery_tag)


def consume() -> None:
    parameters = pika.URLParameters(os.environ["AMQP_URL"])
    parameters.heartbeat = 3
    channel = pika.BlockingConnection(parameters).channel()
    try:
        channel.queue_declare(QUEUE, durable=True)
        channel.basic_qos(prefetch_count=5)
        channel.basic_consume(QUEUE, handle)
        channel.start_consuming()  # returns when the broker cancels the consumer
    finally:
        if channel.connection.is_open:
            channel.connection.close()


while True:
    try:
        consume()
    except (pika.exceptions.AMQPError, OSError) as error:
        print("connecting again:", repr(error), flush=True)
        time.sleep(0.5)
