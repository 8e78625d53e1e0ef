//go:build e2e

package stores

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint/hdfs"
)

func keytabFlags(cluster *rig.HDFS, principal string) []string {
	return []string{
		"--hdfs.conf-dir=" + cluster.ConfDir, "--hdfs.user=" + principal,
		"--hdfs.keytab-path=" + cluster.KDC.UserKeytab, "--hdfs.kerberos-config-path=" + cluster.KDC.Config,
	}
}

func hdfsLagIsWhatARestartReads(t *testing.T, kafka *rig.Kafka, cluster *rig.HDFS) {
	const topic, query = "hdfs", "hdfs://" + rig.NameService + "/jobs/enrich"
	kafka.CreateTopic(t, topic, 2)
	kafka.Produce(t, topic, 30, 20)
	options := rig.SparkOptions{Kafka: kafka, Topic: topic, HDFS: cluster, Checkpoint: query}
	spark := rig.StartSpark(t, options)
	exporter := export(t, kafka, nil, append(keytabFlags(cluster, "lag@"+rig.Realm), "--spark.checkpoint="+query)...)
	caughtUp := func(position float64) {
		t.Helper()
		spark.Until(t, func() error { return isAt(query, position, 0)(exporter.Scrape(t)) })
	}
	caughtUp(50)

	t.Log("the first scrape after a failover is complete, and later ones follow the query")
	cluster.Standby(t, 0)
	cluster.Activate(t, 1)
	rig.Check(t, isAt(query, 50, 0)(exporter.Scrape(t)))
	kafka.Produce(t, topic, 11, 6)
	caughtUp(67)

	t.Log("the query is killed in the middle of a batch, and the active NameNode dies")
	spark.HoldBatch(t, func() { kafka.Produce(t, topic, 40) })
	spark.Kill()
	kafka.Produce(t, topic, 2, 9)
	cluster.StopNameNode(t, 1)
	down := exporter.Scrape(t)
	rig.Check(t, down.Is(rig.Group("up", query), 0))
	rig.Check(t, down.Lacks(rig.Metric(rig.MSKFamily).With("groupId", query)))
	cluster.Activate(t, 0)
	scrape := exporter.Await(t, isAt(query, 67, 51))

	t.Log("restarted, it reads exactly the records that were reported")
	reported := map[int][]int64{}
	for partition, end := range []int64{83, 35} {
		behind, err := scrape.Value(rig.Lag("OffsetLag", query).Partition(partition))
		rig.Check(t, err)
		for offset := end - int64(behind); offset < end; offset++ {
			reported[partition] = append(reported[partition], offset)
		}
	}
	spark = rig.StartSpark(t, options)
	caughtUp(118)
	if read := spark.Read(t); !maps.EqualFunc(read, reported, slices.Equal) {
		t.Errorf("Spark read\n%v\nand the exporter reported\n%v", read, reported)
	}

	t.Log("with only Hadoop's usual variables, the query is found in the default file system")
	env := []string{"HADOOP_CONF_DIR=" + cluster.ConfDir, "KRB5_CONFIG=" + cluster.KDC.Config, "KRB5CCNAME=FILE:" + cluster.KDC.UserCache}
	export(t, kafka, env, "--spark.checkpoint=hdfs:///jobs").Await(t, isAt("hdfs:///jobs/enrich", 118, 0))
}

func renewedTicketIsUsedAtOnce(t *testing.T, cluster *rig.HDFS) {
	const life = 4 * time.Second
	cache := filepath.Join(t.TempDir(), "cache")
	kinit := func(life time.Duration) {
		rig.Command{
			Path: "/usr/bin/kinit", Args: []string{"-k", "-t", cluster.KDC.UserKeytab, "-c", cache, "-l", fmt.Sprint(life.Seconds(), "s"), "lag"},
			Env: []string{"KRB5_CONFIG=" + cluster.KDC.Config},
		}.Run(t)
	}
	settings := hdfs.Settings{ConfDir: cluster.ConfDir, Kerberos: hdfs.Kerberos{ConfigFile: cluster.KDC.Config, CacheFile: cache}}
	store := settings.Opener(func(string) {})(cluster.NameNodes[0])
	defer store.Close()
	list := func() error {
		_, _, err := store.List(t.Context(), "/", 10)
		return err
	}
	// On a slow machine a ticket may expire before its first use.
	rig.Eventually(t, func() error { kinit(life); return list() })
	time.Sleep(life)
	kinit(time.Hour)
	rig.Check(t, list())
}

func checkNamesTheFixForKerberos(t *testing.T, kafka *rig.Kafka, cluster *rig.HDFS) {
	const location = "--spark.checkpoint=hdfs://" + rig.NameService + "/"
	expectFixes(t, kafka, map[string]mistake{
		"no configuration": {"if it wants Kerberos, set HADOOP_CONF_DIR", []string{"--spark.checkpoint=hdfs://" + cluster.NameNodes[0] + "/", "--hdfs.conf-dir=" + confDir(t, "")}},
		"wrong principal":  {"give a valid keytab and its principal", append(keytabFlags(cluster, "other"), location)},
		"no ticket": {"run kinit", []string{
			location, "--hdfs.conf-dir=" + cluster.ConfDir, "--hdfs.kerberos-config-path=" + cluster.KDC.Config,
			"--hdfs.ticket-cache-path=" + filepath.Join(t.TempDir(), "none"),
		}},
	})
}

func checkNamesTheFixForHDFS(t *testing.T, kafka *rig.Kafka, cluster *rig.HDFS) {
	for _, job := range []string{"closed-folder", "closed-file"} {
		cluster.Put(t, "/"+job+"/offsets/0", "v1\n{}\n{}")
	}
	cluster.Chmod(t, "/closed-folder", "700")
	cluster.Chmod(t, "/closed-file/offsets/0", "600")
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	at := func(host, path string) []string {
		return []string{"--hdfs.conf-dir=" + cluster.ConfDir, "--hdfs.user=lag", "--spark.checkpoint=hdfs://" + host + path}
	}
	expectFixes(t, kafka, map[string]mistake{
		"wrong path":      {"check the location's path", at(rig.NameService, "/nothing")},
		"closed folder":   {"give the exporter's user r-x", at(rig.NameService, "/closed-folder")},
		"closed file":     {"r-- on its files", at(rig.NameService, "/closed-file")},
		"the standby":     {"give the name service", at(cluster.NameNodes[1], "/")},
		"a web port":      {"not a NameNode's RPC port", at(web.Listener.Addr().String(), "/")},
		"nothing listens": {"connection refused", at(rig.FreeAddr(t), "/")},
	})
	cluster.Chmod(t, "/closed-folder", "755")
	cluster.StopDataNode(t)
	expectFixes(t, kafka, map[string]mistake{"no DataNode": {"let the exporter reach the DataNodes", at(rig.NameService, "/closed-folder")}})
}

// confDir returns a folder whose hdfs-site.xml has the given properties.
func confDir(t *testing.T, properties string) string {
	return filepath.Dir(rig.WriteFile(t, "hdfs-site.xml", "<configuration>"+properties+"</configuration>"))
}

func hungNameNodeIsPassedOver(t *testing.T, cluster *rig.HDFS) {
	hung, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // it never accepts
	rig.Check(t, err)
	defer func() { _ = hung.Close() }()
	site, err := os.ReadFile(filepath.Join(cluster.ConfDir, "hdfs-site.xml"))
	rig.Check(t, err)
	// NameNodes are asked in the order of their addresses, so the one that hangs is first.
	dir := filepath.Dir(rig.WriteFile(t, "hdfs-site.xml", strings.ReplaceAll(string(site), cluster.NameNodes[1], fmt.Sprint(hung.Addr()))))
	store := hdfs.Settings{ConfDir: dir, User: "lag"}.Opener(func(string) {})(rig.NameService)
	defer store.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, _, err := store.List(ctx, "/", 10); err == nil || lag.ReasonOf(err) != lag.Timeout {
		t.Fatalf("the first request gave %v, want a time-out", err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	_, _, err = store.List(ctx, "/", 10)
	rig.Check(t, err)
}
