package vhost

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/manage"
)

// NoSuchStream is the stream protocol's code for a stream that does not exist.
const NoSuchStream = 2

// streamCodes are the stream protocol's answers that mean no, rather than not now. The client keeps
// the numbers to itself.
var streamCodes = map[error]string{
	stream.StreamDoesNotExist:               strconv.Itoa(NoSuchStream),
	stream.FrameTooLarge:                    "14",
	stream.CodeAccessRefused:                "16",
	stream.PreconditionFailed:               "17",
	stream.SingleActiveConsumerNotSupported: "",
}

// Explain turns the broker's no into a Refusal, and leaves other errors alone. The vhost's name, which
// differs from run to run, is kept out of the words.
func (v *Vhost) Explain(err error) error {
	refused, ok := errors.AsType[*drivers.Refusal](err)
	if ok && !v.Plan.Faults && (refused.Code == "503" || refused.Code == "500") && notNow.MatchString(refused.Words) {
		return errors.New("the HTTP API could not do it just now: " + refused.Error())
	}
	if closed, isAMQP := errors.AsType[*amqp.Error](err); isAMQP && closed.Server && !v.isNotNow(closed) {
		refused, ok = &drivers.Refusal{Code: strconv.Itoa(closed.Code), Words: closed.Reason}, true
	}
	if ok && v.hasOwnQueue.Load() && strings.Contains(refused.Words, "queue limit in vhost") {
		return drivers.Unproved("the vhost's limit on queues is reached, but it counts a queue that the lab made for itself")
	}
	if ok {
		words := strings.ReplaceAll(refused.Words, "'"+v.Name+"'", "'"+manage.Placeholder+"'")
		words = strings.ReplaceAll(words, "'"+v.LoginOf(""), "'")
		return &drivers.Refusal{Code: refused.Code, Words: strings.TrimSpace(words)}
	}
	for known, code := range streamCodes {
		switch {
		case !errors.Is(err, known):
		case code == "":
			return drivers.Unsupported("The stream protocol has no single active consumer before RabbitMQ 3.11.")
		default:
			return &drivers.Refusal{Code: code, Words: known.Error()}
		}
	}
	return err
}

// isNotNow reports whether the broker said "not now" rather than "no". It has no codes of their own for that.
func (v *Vhost) isNotNow(e *amqp.Error) bool {
	switch {
	case e.Code == amqp.ConnectionForced:
		return true
	case e.Code == amqp.NotFound && strings.Contains(e.Reason, "home node"):
		// It is an answer while a node is down, and lags a little when all are back.
		return v.Server.Nodes != nil && len(v.Server.Nodes.Up()) >= v.Plan.Topology.Size()
	case e.Code == amqp.NotFound:
		return !strings.HasPrefix(e.Reason, "NOT_FOUND - no ")
	case e.Code == amqp.InternalError: // also the code for a feature that has been withdrawn
		return !strings.Contains(e.Reason, "deprecated") && (v.Plan.Faults || notNow.MatchString(e.Reason) || e.Reason == "INTERNAL_ERROR")
	}
	return v.Plan.Faults && strings.Contains(e.Reason, "running replica")
}

// notNow matches the words of an internal error that comes from a busy or incomplete broker.
var notNow = regexp.MustCompile(`(?i)cluster_not_formed|time[d ]*out|noproc|nodedown|noconnection|shutdown|unavailable|no_more_servers`)

// IsRefusal reports whether the broker said no with this code.
func IsRefusal(err error, code int) bool {
	refused, ok := errors.AsType[*drivers.Refusal](err)
	return ok && refused.Code == strconv.Itoa(code)
}
