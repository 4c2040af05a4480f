package wire

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// A shard's or a dead letter's subject is one of these, a word, and the topic.
const (
	shardPrefix = "_SHARD."
	deadPrefix  = "_DEAD."
)

// ShardSubject returns what a topic of a shard is mapped to.
func ShardSubject(shard int, topic string) string {
	return shardPrefix + strconv.Itoa(shard) + "." + topic
}

// DeadSubject returns the subject that takes a dead letter with this topic to a queue.
func DeadSubject(queue, topic string) string { return deadPrefix + queue + "." + topic }

func topicOf(subject string) (topic string, shard int) {
	if rest, ok := strings.CutPrefix(subject, shardPrefix); ok {
		word, topic, _ := strings.Cut(rest, ".")
		if shard, err := strconv.Atoi(word); err == nil {
			return topic, shard
		}
	}
	if rest, ok := strings.CutPrefix(subject, deadPrefix); ok {
		_, subject, _ = strings.Cut(rest, ".")
	}
	return subject, drivers.None
}

// CheckShards returns an error unless the queue's topics can be partitioned by their last word.
func CheckShards(q drivers.Queue) error {
	for _, topic := range q.Topics {
		if q.Shards > 0 && topic != "*" && !strings.HasSuffix(topic, ".*") {
			return drivers.Skipped(fmt.Sprintf(
				"The lab partitions by the word that a final * matches, and the last word of %q is not *.", topic))
		}
	}
	return nil
}

// Partition returns the destination of the subject mapping that shards a topic by its last word.
func Partition(topic string, shards int) string {
	words, wildcards := strings.Split(topic, "."), 0
	for i, word := range words {
		if word == "*" {
			wildcards++
			words[i] = fmt.Sprintf("{{wildcard(%d)}}", wildcards)
		}
	}
	return fmt.Sprintf("%s{{partition(%d,%d)}}.%s", shardPrefix, shards, wildcards, strings.Join(words, "."))
}
