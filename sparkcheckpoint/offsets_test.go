package sparkcheckpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"lag_exporter/lag"
)

func indent(value string) string {
	var b bytes.Buffer
	_ = json.Indent(&b, []byte(value), "", "    ")
	return b.String()
}

// savedForms are the ways in which an editor or a person leaves a file.
func savedForms(clean string) map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	lines := strings.Split(clean, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "{") {
			lines[i] = indent(line)
		}
	}
	return map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n",
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"capital version": "V" + clean[1:],
		"spaces":          " " + strings.ReplaceAll(clean, "\n", " \t\n  "),
		"empty lines":     "\n" + strings.ReplaceAll(clean, "\n", "\n\n") + "\n\n",
		"indented":        strings.Join(lines, "\n\n"),
	}
}

func TestSavedFormsReadLikeTheCleanFile(t *testing.T) {
	sources := map[string]kafkaOffsets{"0": nil, "2": {"t": {0: 4, 1: 5}}}
	for clean, want := range map[string]offsetLog{
		v1("17", "-", at("t", 4, 5)):          {sources: sources},
		v2("2:"+at("t", 4, 5), "1:-", "0:17"): {sources: sources},
		"v1\n\n" + at("t", 4):                 {continuous: true, sources: map[string]kafkaOffsets{"0": {"t": {0: 4}}}},
		"v1\n\n" + at("batchTimestampMs", 4):  {continuous: true, sources: map[string]kafkaOffsets{"0": {"batchTimestampMs": {0: 4}}}},
		v2("a: " + indent(at("t", 4))):        {sources: map[string]kafkaOffsets{"a": {"t": {0: 4}}}},
	} {
		for form, text := range savedForms(clean) {
			if got, err := parseOffsetLog([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s of %q is %+v, %v; want %+v", form, clean, got, err, want)
			}
		}
	}
	for form, text := range savedForms("v1\n" + at("t", 4)) {
		if got := parseInitialOffsets([]byte(text)); !reflect.DeepEqual(got, kafkaOffsets{"t": {0: 4}}) {
			t.Errorf("%s of initial offsets is %v", form, got)
		}
	}
	if got := parseQueryID([]byte("\ufeff" + indent(metadata) + "\r\n")); got != "first" {
		t.Errorf("the query id is %q", got)
	}
}

func TestOnlyKafkasShapeIsKafka(t *testing.T) {
	for _, value := range []string{
		`15`, `null`, `[1]`, `{"offset":15,"timestamp":3000}`, `{"logOffset":4}`, `{"0":{"value":4,"runTimeMs":9}}`,
		`{"metadata":{"streamName":"s"},"shardId-0":{"iteratorType":"LATEST"}}`, `{"persistent://a/b/c":[8,1]}`,
		`{"a b":{"0":1}}`, `{"t":{}}`, `{"t":null}`, `{"t":{"2147483648":1}}`,
	} {
		if got, err := parseKafkaOffsets(value); len(got) > 0 || err != nil {
			t.Errorf("%s was taken for Kafka's offsets: %v, %v", value, got, err)
		}
	}
}

func TestKafkaSourceWithAnImpossibleOffsetIsDamage(t *testing.T) {
	for _, partition := range []string{`"1":-2`, `"1":-1`, `"1":null`, `"1":"1"`, `"1":1.5`, `"1":9223372036854775808`, `"-1":1`} {
		source := `{"t":{"0":4,` + partition + `}}`
		for _, text := range []string{v1(source), v2("a:" + source), "v1\n\n" + source} {
			_, err := parseOffsetLog([]byte(text))
			expectMessage(t, err, "not a whole number from 0 up")
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                   "it is empty",
		batchMetadata:                           "does not begin with a version",
		v1():                                    "names no source",
		"v1\n" + at("t", 1) + "\n" + at("u", 1): "second line is not the batch's metadata",
		v1(at("t", 1) + "x"):                    "text follows",
		v1("\x00\x00\x00"):                      "binary data",
		v2(at("t", 1)):                          "not NAME:OFFSET",
		v1(strings.Repeat("1\n", maxSources+1)): "limit of 1000 sources",
		v1(strings.Repeat(`{"a":`, 100_000)):    "cut short or malformed",
	} {
		_, err := parseOffsetLog([]byte(text))
		expectMessage(t, err, want)
	}
}

func TestFileCutAnywhereIsAnError(t *testing.T) {
	for _, whole := range []string{v1(at("t", 123, 456)), v2("a:" + at("t", 123)), "v1\n\n" + at("t", 123)} {
		for n := range len(whole) {
			if got, err := parseOffsetLog([]byte(whole[:n])); err == nil {
				t.Errorf("%q was read as %+v", whole[:n], got)
			}
		}
	}
}

func TestLineOfManyPartitions(t *testing.T) {
	got, err := parseOffsetLog([]byte(v1(at("t", make([]int, 20_000)...))))
	if n := len(got.sources["0"]["t"]); err != nil || n != 20_000 {
		t.Errorf("read %d partitions, %v", n, err)
	}
}

// FuzzParse holds that any two files give a fault or positions that a tracker can trust.
func FuzzParse(f *testing.F) {
	for _, text := range savedForms(v1("7", "-", at("t", 4, 5), at("t", 3))) {
		f.Add([]byte(text), []byte(began(at("t", 1))))
	}
	f.Add([]byte(v2("a:"+at("t", 1), "b:-", `c:{"logOffset":4}`)), []byte("\x0f"+at("t", 1)))
	f.Add([]byte("v1\n\n"+at("t", 1)), []byte(metadata))
	f.Add([]byte("\xac\xed\x00\x05"), []byte{})

	f.Fuzz(func(t *testing.T, offsets, other []byte) {
		parseQueryID(other)
		log, err := parseOffsetLog(offsets)
		if err != nil {
			if _, ok := errors.AsType[*lag.Fault](err); !ok || len(err.Error()) > 200 {
				t.Fatalf("the error %q is not a short fault", err)
			}
			return
		}
		earlier, _ := parseOffsetLog(other)
		spans := pair(log.sources, earlier.sources, map[string]kafkaOffsets{"0": parseInitialOffsets(other)})
		for _, topic := range topicsOf(Location{KeepTopic: func(string) bool { return true }}.sources(spans)) {
			last := int32(-1)
			for _, p := range topic.Partitions {
				if p.Partition <= last || p.Offset < lag.LogStart || p.Planned < 0 || !topicPattern.MatchString(topic.Topic) {
					t.Fatalf("impossible position %+v in %q", p, topic.Topic)
				}
				last = p.Partition
			}
		}
	})
}
