package rabbitmq

import (
	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/kit"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/queue"
)

var (
	nackOrReject = kit.OneOf("nack", "reject")
	protocol     = kit.OneOf("amqp", "stream").On(queue.StreamTarget)
)

var natives = map[string]kit.Shape{
	"queue": {
		"arguments": kit.Map,
		"exchange":  kit.Section(kit.Shape{"name": kit.Text, "type": kit.Text, "arguments": kit.Map}),
		"binding":   kit.Section(kit.Shape{"keys": kit.Texts, "arguments": kit.Map}),
		"policy":    kit.Map.On(queue.ClassicTarget),
	},
	"consumer": {
		"arguments":          kit.Map,
		"exclusive":          kit.Flag,
		"global_qos":         kit.Flag,
		"subscriptions":      kit.UpTo(100),
		"protocol":           protocol,
		"method":             nackOrReject,
		"republish_exchange": kit.Text,
	},
	"fetch": {"method": nackOrReject, "republish_exchange": kit.Text},
	"publish": {
		"exchange":       kit.Text,
		"mandatory":      kit.Flag,
		"protocol":       protocol,
		"producer":       kit.Text.On(queue.StreamTarget),
		"publishing_id":  kit.UpTo(1 << 62).On(queue.StreamTarget),
		"sub_entry_size": kit.UpTo(65535).On(queue.StreamTarget),
	},
	"request": {"exchange": kit.Text, "mandatory": kit.Flag, "reply_queue": kit.Flag},
}

func checkNative(target, step string, native drivers.Native) error {
	return natives[step].Check(target, native)
}
