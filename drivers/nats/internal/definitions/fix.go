package definitions

import "github.com/brokerlab/brokerlab/drivers/topology"

var choices = map[topology.Flaw]string{
	topology.FlawRefused:        `Correct what the server names, or take the object out of the files.`,
	topology.FlawNoDeadLetters:  `Have workers publish a copy elsewhere before they terminate a message, or accept the loss.`,
	topology.FlawNoAcknowledges: `Make it a consumer that takes acks, and have its workers send them; or accept the loss.`,
	topology.FlawRetention:      `Keep workers from falling that far behind, or pay for the disk that a longer log takes.`,
	topology.FlawPoison:         `Have workers terminate a message themselves, or set "max_deliver" and keep the advisories of what is given up.`,
	topology.FlawGivenUp:        `Keep the advisories of "$JS.EVENT.ADVISORY.CONSUMER.MAX_DELIVERIES.>" in a stream that somebody reads, or accept that these go unnoticed.`,
	topology.FlawNoReader:       `Add a consumer for these subjects, with a worker; or stop publishing to them.`,
	topology.FlawNoConsumer:     `Make its consumers before anything is published, or give it another "retention".`,
	topology.FlawUnreachable:    `Correct either the consumer's filter or the stream's "subjects".`,
	topology.FlawVolatile:       `Keep the stream and its consumers on disk, or accept that a restart of all replicas empties them.`,
	topology.FlawQueueExpires:   `Keep the consumer for good, or accept that it loses its place when its workers are away that long.`,
	topology.FlawFills: `Let old messages go, read or not ("discard": "old", or a "max_age"); or make the stream again as a work queue ` +
		`or an interest stream, which frees what is acked and cannot be read a second time.`,
}

// Fix says what there is to choose between, for a flaw that no edit has mended.
func Fix(flaw topology.Flaw) string { return choices[flaw] }
