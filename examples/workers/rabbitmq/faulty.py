"""A RabbitMQ worker with one common fault, which its argument names. It needs pika.

    brokerlab drill --target rabbitmq-quorum --done 'done (\\d+)' -- python3 faulty.py acks-first
"""
import json
import os
import signal
import sys
import time
from types import FrameType

import pika
from pika.adapters.blocking_connection import BlockingChannel

FAULTS = ["never-acks", "never-reconnects", "long-heartbeat", "gives-up", "ignores-cancel", "acks-on-exit", "acks-first", "requeues-poison"]
if len(sys.argv) != 2 or sys.argv[1] not in FAULTS:
    sys.exit("name one fault: " + ", ".join(FAULTS))
fault = sys.argv[1]
ending = False


def end(_signal: int, _frame: FrameType | None) -> None:
    global ending
    ending = True


def work(channel: BlockingChannel, tag: int, body: bytes) -> None:
    if fault == "acks-first":
        channel.basic_ack(tag)
    try:
        n = json.loads(body)["n"]
        time.sleep(0.05)
        print("done", n, flush=True)
    except ValueError:
        if fault != "acks-first":
            channel.basic_nack(tag, requeue=fault == "requeues-poison")
        return
    if fault not in ("acks-first", "never-acks"):
        channel.basic_ack(tag)


def consume(connection: pika.BlockingConnection) -> None:
    channel = connection.channel()
    channel.basic_qos(prefetch_count=0 if fault == "never-acks" else 5)
    for method, _properties, body in channel.consume(os.environ["QUEUE"], inactivity_timeout=0.2):
        if ending:
            channel.basic_ack(0, multiple=True)  # "tidies up" all that it holds
            connection.close()
            sys.exit()
        if method and method.delivery_tag and body is not None:
            work(channel, method.delivery_tag, body)
    while fault == "ignores-cancel":
        connection.sleep(1)
    connection.close()


if fault == "acks-on-exit":
    signal.signal(signal.SIGTERM, end)
parameters = pika.URLParameters(os.environ["AMQP_URL"])
if fault != "long-heartbeat":
    parameters.heartbeat = 3
failures = 0
while failures < {"never-reconnects": 1, "gives-up": 2}.get(fault, float("inf")):
    try:
        consume(pika.BlockingConnection(parameters))
    except (pika.exceptions.AMQPError, OSError) as error:
        print("lost the broker:", repr(error), flush=True)
        failures += 1
        time.sleep(0.5)
time.sleep(3600)  # The process lives on, as one with other threads does.
