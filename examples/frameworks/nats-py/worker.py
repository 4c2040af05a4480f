"""A JetStream pull worker in the shape that nats-py's guide teaches: it acks each message as it comes.

With --mended it acks after the work.
"""

import asyncio
import json
import os
import sys

import nats
from nats.aio.msg import Msg


async def ship(body: bytes) -> None:
    n = json.loads(body)["n"]
    await asyncio.sleep(0.2)  # the work
    with open(os.environ.get("FINISHED", "finished.txt"), "a") as record:
        record.write(f"{n}\n")
    print("done", n)


async def ack_first(msg: Msg) -> None:
    await msg.ack()
    await ship(msg.data)


async def ack_last(msg: Msg) -> None:
    try:
        await ship(msg.data)
    except (ValueError, KeyError, TypeError):
        await msg.term()  # It would be no more readable the next time.
    else:
        await msg.ack()


async def main(mended: bool) -> None:
    url = os.environ["NATS_URL"]
    connection = await (nats.connect(url, ping_interval=5) if mended else nats.connect(url))
    handle = ack_last if mended else ack_first
    js = connection.jetstream()
    await js.add_stream(name="ORDERS", subjects=["orders.*"])
    subscription = await js.pull_subscribe("orders.*", "shipping")
    while True:
        try:
            batch = await subscription.fetch(1)
        except TimeoutError:
            continue
        for msg in batch:
            await handle(msg)


asyncio.run(main("--mended" in sys.argv))
