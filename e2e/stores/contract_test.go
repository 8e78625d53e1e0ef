//go:build e2e

// Package stores checks the exporter on real HDFS, Azurite and fake-gcs-server.
//
// No test may reach a cloud's default credentials, which would ask a metadata
// address. So GCS has a plain HTTP endpoint, and Azure always has a key or a token.
package stores

import (
	"fmt"
	"sync/atomic"
	"testing"

	"lag_exporter/e2e/rig"
	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint/azure"
	"lag_exporter/sparkcheckpoint/gcs"
	"lag_exporter/sparkcheckpoint/hdfs"
	"lag_exporter/sparkcheckpoint/storetest"
)

var names atomic.Int64

// newName returns a name for a bucket, container or folder that no other test has.
func newName() string { return fmt.Sprint("case-", names.Add(1)) }

func gcsKeepsTheContract(t *testing.T, server *rig.GCS) {
	storetest.Run(t, func(t *testing.T, onRequest func(string)) storetest.Fixture {
		bucket := newName()
		server.CreateBucket(t, bucket)
		server.Put(t, bucket, "top/", "")
		return storetest.Fixture{
			Store: gcs.Settings{Endpoint: server.Endpoint}.Opener(onRequest)(bucket),
			Dir:   "top/",
			Write: func(name, content string) { server.Put(t, bucket, "top/"+name, content) },
		}
	})
}

func azureKeepsTheContract(t *testing.T, server *rig.Azurite) {
	settings := azure.Settings{Endpoint: server.Endpoint, Key: setting.Secret{Text: rig.AzureKey}}
	storetest.Run(t, func(t *testing.T, onRequest func(string)) storetest.Fixture {
		container := newName()
		server.CreateContainer(t, container)
		return storetest.Fixture{
			Store: settings.Opener(onRequest)(container + "@" + rig.AzureAccount + ".blob.example.test"),
			Dir:   "top/",
			Write: func(name, content string) { server.Put(t, container, "top/"+name, content) },
		}
	})
}

func hdfsKeepsTheContract(t *testing.T, cluster *rig.HDFS) {
	storetest.Run(t, func(t *testing.T, onRequest func(string)) storetest.Fixture {
		dir := "/" + newName() + "/"
		return storetest.Fixture{
			Store: hdfs.Settings{ConfDir: cluster.ConfDir, User: "lag"}.Opener(onRequest)(rig.NameService),
			Dir:   dir,
			Write: func(name, content string) { cluster.Put(t, dir+name, content) },
		}
	})
}
