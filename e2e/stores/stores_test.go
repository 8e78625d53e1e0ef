//go:build e2e

package stores

import (
	"errors"
	"strings"
	"testing"

	"lag_exporter/e2e/rig"
)

// TestStores starts each server once, for the cases that follow it.
func TestStores(t *testing.T) {
	kafka := rig.StartKafka(t, rig.KafkaOptions{})
	t.Run("HDFSWithKerberos", func(t *testing.T) {
		t.Parallel()
		cluster := rig.StartHDFS(t, true)
		t.Run("CheckNamesTheFix", func(t *testing.T) { checkNamesTheFixForKerberos(t, kafka, cluster) })
		t.Run("RenewedTicketIsUsedAtOnce", func(t *testing.T) { renewedTicketIsUsedAtOnce(t, cluster) })
		t.Run("LagIsWhatARestartReads", func(t *testing.T) { hdfsLagIsWhatARestartReads(t, kafka, cluster) })
	})
	t.Run("HDFS", func(t *testing.T) {
		t.Parallel()
		cluster := rig.StartHDFS(t, false)
		t.Run("Contract", func(t *testing.T) { hdfsKeepsTheContract(t, cluster) })
		t.Run("HungNameNodeIsPassedOver", func(t *testing.T) { hungNameNodeIsPassedOver(t, cluster) })
		t.Run("CheckNamesTheFix", func(t *testing.T) { checkNamesTheFixForHDFS(t, kafka, cluster) }) // it stops the DataNode
	})
	t.Run("Clouds", func(t *testing.T) {
		t.Parallel()
		google, microsoft := rig.StartGCS(t), rig.StartAzurite(t)
		t.Run("GCSContract", func(t *testing.T) { gcsKeepsTheContract(t, google) })
		t.Run("AzureContract", func(t *testing.T) { azureKeepsTheContract(t, microsoft) })
		t.Run("CheckNamesTheFix", func(t *testing.T) { checkNamesTheFixForClouds(t, kafka, google, microsoft) })
		t.Run("SparksFilesGiveTheSameLag", func(t *testing.T) { sparksFilesGiveTheSameLag(t, kafka, google, microsoft) })
	})
}

func export(t *testing.T, kafka *rig.Kafka, env []string, flags ...string) *rig.Exporter {
	t.Helper()
	return rig.StartExporterEnv(t, env, append([]string{kafka.Flag(), "--state.dir=" + t.TempDir()}, flags...)...)
}

// mistake is a wrong set-up, and what check must say about it on one line.
type mistake struct {
	want  string
	flags []string
}

func expectFixes(t *testing.T, kafka *rig.Kafka, mistakes map[string]mistake, secrets ...string) {
	t.Helper()
	for name, m := range mistakes {
		check := rig.Command{Path: rig.Binary(t), Args: append([]string{"check", kafka.Flag()}, m.flags...)}.Start(t)
		code, output := check.Wait(t), check.Log(t)
		if code != 2 || !strings.Contains(output, m.want) {
			t.Errorf("%s: check ended with %d, want 2 and %q:\n%s", name, code, m.want, output)
		}
		for _, secret := range secrets {
			if strings.Contains(output, secret) {
				t.Errorf("%s: check shows a secret:\n%s", name, output)
			}
		}
	}
}

// isAt returns a check that a query has read so many records, and lags by so many.
func isAt(query string, position, lag float64) func(rig.Scrape) error {
	return func(s rig.Scrape) error {
		return errors.Join(s.Is(rig.Group("up", query), 1), s.Is(rig.Group("offsets", query), position), s.Is(rig.Lag("SumOffsetLag", query), lag))
	}
}
