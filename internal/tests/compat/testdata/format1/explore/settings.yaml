nats:
  max_payload: 65536
