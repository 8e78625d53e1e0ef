package burrow

import (
	"errors"
	"fmt"
	"testing"

	"lag_exporter/lag"
)

func TestWhatIsHiddenStaysAwayUntilItChanges(t *testing.T) {
	at := func(topic string, offset int64) lag.Positions {
		return lag.Positions{Topic: topic, Partitions: []lag.Position{{Offset: offset}}}
	}
	reading := func(topics ...lag.Positions) []lag.Reader { return []lag.Reader{{ID: "g", Topics: topics}} }
	unchanged, unreadable := reading(at("a", 1), at("b", 2)), []lag.Reader{{ID: "g", Err: errors.New("down")}}
	owned := reading(at("a", 1), at("b", 2))
	owned[0].Members = []lag.Member{{Assigned: []lag.Assignment{{Topic: "a", Partitions: []int32{0}}}}}
	group := &lag.Group{ID: "g", Topics: []lag.Topic{
		{Name: "a", Partitions: []lag.Partition{{Offset: 1}}}, {Name: "b", Partitions: []lag.Partition{{Offset: 2}}},
	}}
	for _, test := range []struct {
		name   string
		topics int // how many are hidden
		rounds [][]lag.Reader
		want   string // the topics of each group that is left in the last round
	}{
		{"a group", 2, [][]lag.Reader{unchanged, unchanged}, "[]"},
		{"a group that is unreadable", 2, [][]lag.Reader{unreadable}, "[]"},
		{"a group after an outage", 2, [][]lag.Reader{unreadable, unchanged}, "[]"},
		{"a group that commits in one topic", 2, [][]lag.Reader{reading(at("a", 1), at("b", 3))}, "[[b]]"},
		{"a group that commits and goes back", 2, [][]lag.Reader{reading(at("a", 1), at("b", 3)), unchanged}, "[[b]]"},
		{"a group that gets a member", 2, [][]lag.Reader{owned}, "[[a]]"},
		{"a group that is made anew", 2, [][]lag.Reader{nil, unchanged}, "[[a b]]"},
		{"a topic", 1, [][]lag.Reader{unchanged, unchanged}, "[[b]]"},
		{"a topic of a group that is unreadable", 1, [][]lag.Reader{unreadable}, "[[]]"},
		{"a topic that is read again", 1, [][]lag.Reader{reading(at("a", 5), at("b", 2))}, "[[a b]]"},
	} {
		var f Hidden
		f.Hide(group, group.Topics[:test.topics])
		var left [][]string
		for _, readers := range test.rounds {
			left = nil
			for _, r := range f.Filter(readers) {
				var names []string
				for _, topic := range r.Topics {
					names = append(names, topic.Topic)
				}
				left = append(left, names)
			}
		}
		if got := fmt.Sprint(left); got != test.want {
			t.Errorf("%s: %s, want %s", test.name, got, test.want)
		}
	}
}
