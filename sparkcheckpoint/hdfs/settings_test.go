package hdfs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The store is tested on real HDFS, in e2e/stores.

func site(properties ...string) string {
	var text strings.Builder
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		fmt.Fprintf(&text, "<property><name>%s</name><value>%s</value></property>\n", name, value)
	}
	return "<?xml version=\"1.0\"?>\n<configuration>\n" + text.String() + "</configuration>\n"
}

func TestNameNodesAreFoundAsHadoopFindsThem(t *testing.T) {
	federated := site("fs.defaultFS=hdfs://a/", "dfs.nameservices=a, b", "dfs.ha.namenodes.a=x, y",
		"dfs.namenode.rpc-address.a.x=x:1", "dfs.namenode.rpc-address.a.y=y:2", "dfs.namenode.rpc-address.b=z:3")
	kerberos := "hadoop.security.authentication=kerberos"
	for _, test := range []struct{ file, host, want string }{
		{federated, "a", "[x:1 y:2]"},
		{federated, "a:8020", "[x:1 y:2]"},
		{federated, "", "[x:1 y:2]"},
		{federated, "b", "[z:3]"},
		{federated, "other", "[other:8020]"},
		{federated, "[::1]", "[[::1]:8020]"},
		{"\ufeff" + strings.ReplaceAll(federated, "\n", "\r\n"), "a", "[x:1 y:2]"},
		{site(" fs.defaultFS =\n  hdfs://${master}:9000\n", "master=m"), "", "[m:9000]"},
		{site("fs.defaultFS=s3a://bucket"), "", "fs.defaultFS names no HDFS"},
		{site(kerberos), "nn", "lacks dfs.namenode.kerberos.principal"},
		{"<configuration>", "nn", "read Hadoop's configuration"},
		{"", "nn", "has no core-site.xml or hdfs-site.xml"},
	} {
		dir := t.TempDir()
		if test.file != "" {
			if err := os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(test.file), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		options, err := Settings{ConfDir: dir, User: "lag"}.clientOptions(test.host)
		got := fmt.Sprint(options.Addresses)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("hdfs://%s gave %s, want %s, with\n%s", test.host, got, test.want, test.file)
		}
	}
}
