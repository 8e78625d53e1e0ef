package sparkcheckpoint

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lag_exporter/lag"
)

// kafkaOffsets is the next offset to read, by topic and partition.
type kafkaOffsets map[string]map[int32]int64

// offsetLog is the content of one file in offsets/.
type offsetLog struct {
	continuous bool
	// sources has an entry for each source that has an offset: nil if it is not
	// Kafka. The key is the source's name or, without one, its place in the plan.
	sources map[string]kafkaOffsets
}

var (
	versionPattern  = regexp.MustCompile(`^v[0-9]{1,9}$`)
	topicPattern    = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
	metadataPattern = regexp.MustCompile(`"batch(Timestamp|Watermark)Ms"\s*:\s*[-0-9]`)
	lineEnds        = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// parseOffsetLog reads a version line, the batch's metadata and one offset for
// each source. Spark puts each on one line; people also indent them.
func parseOffsetLog(data []byte) (offsetLog, error) {
	if bytes.HasPrefix(data, []byte{0xAC, 0xED, 0x00, 0x05}) {
		return offsetLog{}, Faultf(lag.Unsupported, "it is in Spark 2.0's Java serialization: only Spark 2.1 and later are supported")
	}
	version, text, _ := strings.Cut(decodeText(data), "\n")
	switch version = strings.ToLower(strings.TrimSpace(version)); {
	case version == "":
		return offsetLog{}, damaged("it is empty")
	case !versionPattern.MatchString(version):
		return offsetLog{}, damaged("it does not begin with a version such as v1")
	case version != "v1" && version != "v2":
		return offsetLog{}, Faultf(lag.Unsupported, "it has version %s: only v1 and v2 are supported", version)
	}

	text, continuous, err := cutMetadata(text)
	if err != nil {
		return offsetLog{}, err
	}
	if text == "" {
		return offsetLog{}, damaged("it names no source")
	}
	log := offsetLog{continuous: continuous, sources: map[string]kafkaOffsets{}}
	for i := 0; text != ""; i++ {
		id := strconv.Itoa(i)
		if version == "v2" {
			if id, text, _ = strings.Cut(text, ":"); text == "" || strings.ContainsAny(id, "{\n") {
				return offsetLog{}, damaged("a source's line is not NAME:OFFSET")
			}
		}
		if i == maxSources {
			return offsetLog{}, Faultf(lag.Invalid, "it has more than the limit of %d sources", maxSources)
		}
		var value string
		if value, text, err = cutValue(text); err != nil {
			return offsetLog{}, err
		}
		if value == "-" {
			continue
		}
		if log.sources[strings.Clone(strings.TrimSpace(id))], err = parseKafkaOffsets(value); err != nil {
			return offsetLog{}, err
		}
	}
	return log, nil
}

// cutMetadata drops the batch's metadata. Continuous mode writes none, and
// leaves its line blank.
func cutMetadata(text string) (rest string, continuous bool, err error) {
	line, _, _ := strings.Cut(text, "\n")
	value, rest, err := cutValue(text)
	if err != nil {
		return "", false, err
	}
	isObject := strings.HasPrefix(value, "{")
	offsets, damage := parseKafkaOffsets(value)
	switch {
	case isObject && metadataPattern.MatchString(value):
		return rest, false, nil
	case strings.TrimSpace(line) == "":
		return strings.TrimSpace(text), true, nil
	case isObject && len(offsets) == 0 && damage == nil:
		return rest, false, nil
	}
	return "", false, damaged("its second line is not the batch's metadata")
}

// cutValue cuts a JSON object, however many lines it takes, or else one line:
// a source may write its offset as any text.
func cutValue(text string) (value, rest string, err error) {
	text = strings.TrimSpace(text)
	value, rest, _ = strings.Cut(text, "\n")
	if strings.HasPrefix(text, "{") {
		var object json.RawMessage
		if json.NewDecoder(strings.NewReader(text)).Decode(&object) != nil {
			return "", "", damaged("its JSON is cut short or malformed")
		}
		var tail string
		value = text[:len(object)]
		if tail, rest, _ = strings.Cut(text[len(object):], "\n"); strings.TrimSpace(tail) != "" {
			return "", "", damaged("text follows a JSON object on its line")
		}
	} else if value = strings.TrimSpace(value); strings.ContainsFunc(value, unicode.IsControl) {
		return "", "", damaged("it holds binary data")
	}
	return value, strings.TrimSpace(rest), nil
}

// parseKafkaOffsets returns nil unless the keys of value are topics and partitions,
// which is all that tells Kafka from other kinds of source. It takes {} for a
// subscription that matches no topic yet.
func parseKafkaOffsets(value string) (kafkaOffsets, error) {
	var topics map[string]map[int32]json.RawMessage
	if json.Unmarshal([]byte(value), &topics) != nil || topics == nil {
		return nil, nil
	}
	for topic := range topics {
		if !topicPattern.MatchString(topic) {
			return nil, nil
		}
	}
	offsets := make(kafkaOffsets, len(topics))
	for topic, partitions := range topics {
		for partition, text := range partitions {
			offset, err := strconv.ParseInt(string(text), 10, 64)
			if err != nil || offset < 0 || partition < 0 {
				return nil, damaged("a Kafka partition or offset in it is not a whole number from 0 up; -1 and -2 belong only in startingOffsets")
			}
			if offsets[topic] == nil {
				offsets[topic] = make(map[int32]int64, len(partitions))
			}
			offsets[topic][partition] = offset
		}
	}
	return offsets, nil
}

// parseInitialOffsets reads sources/N/0, and returns nil if it is not Kafka's or is damaged.
// A zero byte and a version line come first or, in Spark 2.1.0, one byte of length.
func parseInitialOffsets(data []byte) kafkaOffsets {
	if len(data) > 1 && data[1] == '{' {
		data = data[1:]
	}
	_, object, _ := strings.Cut(decodeText(data), "{")
	offsets, _ := parseKafkaOffsets("{" + object)
	return offsets
}

// parseQueryID reads the metadata file. The query can do without, so damage
// only leaves the id empty.
func parseQueryID(data []byte) string {
	var metadata struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal([]byte(decodeText(data)), &metadata)
	return metadata.ID
}

// decodeText undoes what an editor may have done to a file.
func decodeText(data []byte) string {
	text, _, _ := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	return strings.TrimSpace(lineEnds.Replace(string(text)))
}

func damaged(how string) error { return Faultf(lag.Invalid, "the file is damaged: %s", how) }
