package origin

import (
	"slices"

	"lag_exporter/lag"
)

const (
	questionsPerLeader = 32 // in one request; each makes the broker read a batch
	maxTries           = 3
)

// question asks for the first record of a partition that is stamped at or after a time.
type question struct {
	partition lag.TopicPartition
	at        lag.Millis
	tries     int
	answer    func(offset int64, stamp lag.Millis) // the offset is negative if there is none
}

func (t *Tracker) ask(topic string, partition int32, at lag.Millis, answer func(offset int64, stamp lag.Millis)) {
	t.questions = append(t.questions, &question{partition: lag.TopicPartition{Topic: topic, Partition: partition}, at: at, answer: answer})
}

// Questions returns up to limit look-ups by leader, and a function that takes in the
// answers once they are filled in. A question is dropped after a few tries.
func (t *Tracker) Questions(limit int) (byLeader map[int32][]lag.Lookup, answered func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	byLeader = map[int32][]lag.Lookup{}
	asked := map[lag.TopicPartition]*question{}
	for _, q := range t.questions {
		log, ok := t.rangeOf(q.partition.Topic, q.partition.Partition)
		if !ok {
			q.tries++
		} else if asked[q.partition] == nil && len(asked) < limit && len(byLeader[log.Leader]) < questionsPerLeader {
			lookup := lag.Lookup{TopicPartition: q.partition}
			lookup.At = q.at
			byLeader[log.Leader], asked[q.partition] = append(byLeader[log.Leader], lookup), q
			q.tries++
		}
	}
	t.dropFinishedQuestions()
	return byLeader, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, lookups := range byLeader {
			for _, lookup := range lookups {
				if q := asked[lookup.TopicPartition]; lookup.Answered {
					q.answer(lookup.Offset, lookup.Timestamp)
					q.tries = maxTries
				}
			}
		}
		t.dropFinishedQuestions()
	}
}

func (t *Tracker) dropFinishedQuestions() {
	t.questions = slices.DeleteFunc(t.questions, func(q *question) bool { return q.tries >= maxTries })
}
