//go:build e2e

package rig

import (
	_ "embed"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// NameService is the name under which the two NameNodes of an [HDFS] are known.
const NameService = "lake"

//go:embed Hdfs.java
var hdfsSource string

// HDFS is a running cluster of two NameNodes, the first of them active, and a DataNode.
type HDFS struct {
	*Process
	NameNodes [2]string // host:port
	ConfDir   string    // for HADOOP_CONF_DIR
	KDC       *KDC      // nil without Kerberos

	orders string
}

// StartHDFS starts a cluster in which anyone may create a folder at the top. With
// Kerberos it also encrypts requests and data.
func StartHDFS(t testing.TB, kerberos bool) *HDFS {
	t.Helper()
	ports := []string{freePort(t), freePort(t), freePort(t)}
	h := &HDFS{NameNodes: [2]string{"localhost:" + ports[0], "localhost:" + ports[1]}, ConfDir: t.TempDir(), orders: "127.0.0.1:" + ports[2]}
	core := map[string]string{"fs.defaultFS": "hdfs://" + NameService}
	site := map[string]string{
		"dfs.nameservices":                                             NameService,
		"dfs.ha.namenodes." + NameService:                              "nn0,nn1",
		"dfs.namenode.rpc-address." + NameService + ".nn0":             h.NameNodes[0],
		"dfs.namenode.rpc-address." + NameService + ".nn1":             h.NameNodes[1],
		"dfs.client.failover.proxy.provider." + NameService:            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
		"dfs.replication":                                              "1",
		"dfs.heartbeat.interval":                                       "1",
		"dfs.namenode.edits.noeditlogchannelflush":                     "true",
		"dfs.client.block.write.locateFollowingBlock.initial.delay.ms": "5",
		"dfs.client.block.write.locateFollowingBlock.retries":          "15",
	}
	var options []string
	if kerberos {
		h.KDC = StartKDC(t, "hdfs/localhost", "HTTP/localhost")
		options = append(options, "-Djava.security.krb5.conf="+h.KDC.Config)
		maps.Copy(core, map[string]string{"hadoop.security.authentication": "kerberos", "hadoop.rpc.protection": "privacy"})
		maps.Copy(site, map[string]string{
			"dfs.namenode.kerberos.principal":           "hdfs/_HOST@" + Realm,
			"dfs.datanode.kerberos.principal":           "hdfs/localhost@" + Realm,
			"dfs.web.authentication.kerberos.principal": "HTTP/localhost@" + Realm,
			"dfs.namenode.keytab.file":                  h.KDC.ServiceKeytab,
			"dfs.datanode.keytab.file":                  h.KDC.ServiceKeytab,
			"dfs.block.access.token.enable":             "true",
			"dfs.data.transfer.protection":              "privacy",
			"ignore.secure.ports.for.testing":           "true", // or the web ports would need certificates
		})
	}
	writeHadoopConf(t, filepath.Join(h.ConfDir, "core-site.xml"), core)
	writeHadoopConf(t, filepath.Join(h.ConfDir, "hdfs-site.xml"), site)

	h.Process = Java("HDFS", hdfsClasspath(t), append(options, "-Xmx1g", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"Hdfs", h.ConfDir, ports[0], ports[1], ports[2])...).Start(t)
	h.AwaitLog(t, "HDFS is ready")
	h.Chmod(t, "/", "777")
	return h
}

func hdfsClasspath(t testing.TB) string {
	t.Helper()
	classpath := Maven(t, "org.apache.hadoop:hadoop-client-minicluster:3.5.0")
	classes := cached(t, "hdfs-"+digest(classpath+hdfsSource), func(dir string) {
		fetch(t, dir, "javac", "-proc:none", "--release", "17", "-cp", classpath, "-d", ".", WriteFile(t, "Hdfs.java", hdfsSource))
	})
	return classes + ":" + classpath
}

func writeHadoopConf(t testing.TB, path string, properties map[string]string) {
	t.Helper()
	var text strings.Builder
	for name, value := range properties {
		fmt.Fprintf(&text, "<property><name>%s</name><value>%s</value></property>\n", name, value)
	}
	Check(t, os.WriteFile(path, []byte("<configuration>\n"+text.String()+"</configuration>\n"), 0o600))
}

// Put creates or replaces a file with Hadoop's own client, as Spark does.
func (h *HDFS) Put(t testing.TB, path, content string) { h.order(t, "write", path, content) }

// Chmod sets the permissions of a file or folder, given in octal.
func (h *HDFS) Chmod(t testing.TB, path, mode string) { h.order(t, "chmod", path, mode) }

// Activate makes a standby NameNode active. The other must not be active.
func (h *HDFS) Activate(t testing.TB, nameNode int) {
	h.order(t, "activate", "/", strconv.Itoa(nameNode))
}

// Standby makes the active NameNode a standby.
func (h *HDFS) Standby(t testing.TB, nameNode int) {
	h.order(t, "standby", "/", strconv.Itoa(nameNode))
}

// StopNameNode ends a NameNode for good.
func (h *HDFS) StopNameNode(t testing.TB, nameNode int) {
	h.order(t, "stop", "/", strconv.Itoa(nameNode))
}

// StopDataNode ends the DataNode for good.
func (h *HDFS) StopDataNode(t testing.TB) { h.order(t, "stopDataNode", "/", "") }

func (h *HDFS) order(t testing.TB, order, path, body string) {
	t.Helper()
	send(t, http.MethodPost, (&url.URL{Scheme: "http", Host: h.orders, Path: path, RawQuery: order}).String(), nil, body)
}
