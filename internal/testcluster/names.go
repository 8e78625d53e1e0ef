package testcluster

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// nameTopics mends an answer to ConsumerGroupDescribe. Kafka gives each assigned
// topic's name beside its id, and kfake only the id.
func (c *Cluster) nameTopics(frame []byte, version int16) []byte {
	const header = 9 // size, correlation id and no tags
	resp := kmsg.ConsumerGroupDescribeResponse{Version: version}
	if len(frame) < header || resp.ReadFrom(frame[header:]) != nil {
		return frame
	}
	for _, group := range resp.Groups {
		for _, member := range group.Members {
			for _, assignment := range []kmsg.Assignment{member.Assignment, member.TargetAssignment} {
				for i, topic := range assignment.TopicPartitions {
					if info := c.Fake.TopicIDInfo(topic.TopicID); info != nil {
						assignment.TopicPartitions[i].Topic = info.Topic
					}
				}
			}
		}
	}
	frame = resp.AppendTo(frame[:header:header])
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4)) //nolint:gosec // far below 4 GiB
	return frame
}
