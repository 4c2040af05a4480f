"""Settings with which a killed worker loses no task: celery --config late -A tasks worker"""

task_acks_late = True
task_reject_on_worker_lost = True  # or a task is acked when only its pool process is killed
broker_heartbeat = 5
