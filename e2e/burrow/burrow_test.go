//go:build e2e

// Package burrow_test runs the exporter from a Burrow file, beside real Burrow.
package burrow_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
)

// Debian's Burrow speaks only versions of the protocol that Kafka 4 has dropped.
const kafkaRelease = "3.6.2"

func TestBurrow(t *testing.T) {
	zookeeper := rig.StartZooKeeper(t)
	kafka := rig.StartKafka(t, rig.KafkaOptions{Release: kafkaRelease})
	t.Run("EveryRouteAnswersAsBurrowDoes", func(t *testing.T) { compareRoutes(t, kafka, zookeeper) })
	t.Run("OffsetsInZooKeeperAreLagToo", func(t *testing.T) { zooKeeperOffsets(t, kafka, zookeeper) })
	t.Run("ACheckpointScriptAgreesWithOurLag", func(t *testing.T) { checkpointScript(t, kafka) })
}

// configDir returns a folder whose burrow.toml has one cluster, local, and more.
func configDir(t *testing.T, kafka *rig.Kafka, more string) string {
	t.Helper()
	return filepath.Dir(rig.WriteFile(t, "burrow.toml", fmt.Sprintf(`
[client-profile.test]
client-id="burrow-test"
kafka-version="2.0.0"

[cluster.local]
class-name="kafka"
servers=[%[1]q]
client-profile="test"
topic-refresh=2
offset-refresh=1

[consumer.local]
class-name="kafka"
cluster="local"
servers=[%[1]q]
client-profile="test"
`, kafka.Bootstrap(rig.Plaintext))+more))
}

type answer struct {
	code        int
	contentType string
	body        string
}

func ask(t *testing.T, addr, method, path, body string) (answer, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+addr+path, strings.NewReader(body))
	rig.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header.Get("Content-Type"), string(text)}, err
}

func getJSON[T any](t *testing.T, addr, path string) (T, error) {
	t.Helper()
	var decoded T
	body, err := rig.Get(t, "http://"+addr+path)
	if err == nil {
		err = json.Unmarshal([]byte(body), &decoded)
	}
	return decoded, err
}

// lagIs returns nil if Burrow's API at addr gives the group this total.
func lagIs(t *testing.T, addr, group string, want int64) error {
	t.Helper()
	got, err := getJSON[struct{ Status struct{ TotalLag int64 } }](t, addr, "/v3/kafka/local/consumer/"+group+"/lag")
	if err == nil && got.Status.TotalLag != want {
		err = fmt.Errorf("%s gives %s a lag of %d, want %d", addr, group, got.Status.TotalLag, want)
	}
	return err
}
