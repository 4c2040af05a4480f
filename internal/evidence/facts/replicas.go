package facts

// DivergedCounter counts the offsets of a queue at which its replicas do not all hold the same message.
const DivergedCounter Counter = "diverged"
