"""A Celery app with one task, on Celery's defaults. Celery takes the broker from CELERY_BROKER_URL."""

import os
import time

from celery import Celery

app = Celery("tasks")


@app.task
def ship(n: int) -> None:
    time.sleep(0.2)  # the work
    with open(os.environ.get("FINISHED", "finished.txt"), "a") as record:
        record.write(f"{n:d}\n")
    print(f"done {n}")  # Celery would log each argument of print as a line of its own.
