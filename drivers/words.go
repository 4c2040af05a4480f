package drivers

// Word names a step, an option or an action of the scenario language that a driver has to act on. A step is
// its own word ("purge"), an option follows its step ("queue.backoff"), and an action follows "on_message".
// The options of fetch go by "consumer", those of request by "publish", and those of update by "queue".
type Word string

// FirstWords lists the words of the first release. A driver that lists none is taken to know these.
func FirstWords() []Word {
	return []Word{
		"queue", "queue.topics", "queue.durable", "queue.exclusive", "queue.auto_delete", "queue.expires", "queue.ttl",
		"queue.max_length", "queue.max_bytes", "queue.overflow", "queue.delivery_limit", "queue.dead_letter",
		"queue.ack_timeout", "queue.max_priority", "queue.single_active", "queue.shards", "queue.replicas", "queue.node",

		"consumer", "fetch", "consumer.queue", "consumer.undeclared", "consumer.topics", "consumer.prefetch", "consumer.ack",
		"consumer.stop_after", "consumer.priority", "consumer.from", "consumer.flush", "consumer.node",

		"on_message.ack", "on_message.requeue", "on_message.reject", "on_message.reply", "on_message.republish",

		"publish", "request", "publish.topic", "publish.headers", "publish.id", "publish.ttl", "publish.priority",
		"publish.persistent", "publish.confirm", "publish.node",

		"api", "crash", "stop",
	}
}
