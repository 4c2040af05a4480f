"""A RabbitMQ worker that writes a row to PostgreSQL for each order. It takes the database from libpq's PG variables.

As it stands it writes a second row for a message that comes twice, and drops a message when the database is away.
With --mended it does neither.
"""

import json
import os
import sys
import time

import pika
import psycopg
from pika.adapters.blocking_connection import BlockingChannel
from pika.spec import Basic, BasicProperties

MENDED = "--mended" in sys.argv


def ship(n: int) -> None:
    with psycopg.connect(connect_timeout=2) as database:  # commits as it ends
        if MENDED:
            # The mark and the work are one transaction, so a message that comes again finds both or neither.
            marked = database.execute("INSERT INTO handled VALUES (%s) ON CONFLICT DO NOTHING", [n])
            if marked.rowcount == 0:
                return
        time.sleep(0.1)  # the work
        database.execute("INSERT INTO shipments VALUES (%s)", [n])


def handle(channel: BlockingChannel, method: Basic.Deliver, _properties: BasicProperties, body: bytes) -> None:
    assert method.delivery_tag is not None
    try:
        ship(int(json.loads(body)["n"]))
    except (ValueError, KeyError, TypeError):
        channel.basic_reject(method.delivery_tag, requeue=False)
    except psycopg.OperationalError as error:
        print("the database is away:", error)
        if MENDED:
            time.sleep(1)
        channel.basic_reject(method.delivery_tag, requeue=MENDED)
    else:
        channel.basic_ack(method.delivery_tag)


# It exits when it loses the broker, and leaves the restart to its supervisor.
parameters = pika.URLParameters(os.environ["AMQP_URL"])
parameters.heartbeat = 5
channel = pika.BlockingConnection(parameters).channel()
channel.queue_declare("orders", durable=True)
channel.basic_qos(prefetch_count=5)
channel.basic_consume("orders", handle)
channel.start_consuming()
