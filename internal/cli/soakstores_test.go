package cli

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lag_exporter/internal/testauth"
)

// clouds shows one folder as a bucket of S3, of Cloud Storage and of Azure, each named after its store.
type clouds struct {
	dir   string
	url   string
	fault atomic.Pointer[http.HandlerFunc] // takes the next request
}

// cloudFaults are the ways in which a request fails: refused, cut off, and unanswered.
var cloudFaults = []http.HandlerFunc{
	func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
	func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1") },
	func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second); panic(http.ErrAbortHandler) },
}

func startClouds(t *testing.T, dir string) *clouds {
	c, mux := &clouds{dir: dir}, http.NewServeMux()
	mux.HandleFunc("/s3", c.listS3)
	mux.HandleFunc("/storage/v1/b/gcs/o", c.listGCS)
	mux.HandleFunc("/azure", c.listAzure)
	for _, bucket := range []string{"/s3/", "/storage/v1/b/gcs/o/", "/azure/"} {
		mux.HandleFunc(bucket+"{name...}", func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, os.DirFS(dir), r.PathValue("name"))
		})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := c.fault.Swap(nil); fault != nil {
			(*fault)(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	testauth.IsolateAWS(t, server.URL)
	c.url = server.URL
	return c
}

// flags names the folder in each store. None of them makes an SDK look for credentials.
func (c *clouds) flags(t *testing.T) []string {
	return []string{
		"--spark.checkpoint=local=" + c.dir,
		"--spark.checkpoint=s3=s3://s3", "--s3.endpoint=" + c.url,
		"--spark.checkpoint=gcs=gs://gcs", "--gcs.endpoint=" + c.url,
		"--spark.checkpoint=azure=abfss://azure@account.dfs.example.test", "--azure.endpoint=" + c.url,
		"--azure.sas-token-file=" + testauth.File(t, "sig=dummy"),
	}
}

// object is a file, with the field names of Cloud Storage.
type object struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size,string"`
	Modified time.Time `json:"timeCreated"`
}

// list returns all that a request asks for in one page. The three stores name these parameters alike.
func (c *clouds) list(r *http.Request) (files []object, folders []string) {
	prefix, oneLevel := r.FormValue("prefix"), r.FormValue("delimiter") != ""
	top := filepath.Clean(prefix)
	_ = fs.WalkDir(os.DirFS(c.dir), top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == top { // it may just have been deleted
			return nil
		}
		if entry.IsDir() && oneLevel {
			folders = append(folders, name+"/")
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			files = append(files, object{name, info.Size(), info.ModTime().UTC()})
		}
		return nil
	})
	return files, folders
}

func (c *clouds) listS3(w http.ResponseWriter, r *http.Request) {
	c.listXML(w, r, "ListBucketResult", time.RFC3339Nano,
		"<Contents><Key>%s</Key><LastModified>%s</LastModified><Size>%d</Size></Contents>",
		"<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>")
}

func (c *clouds) listAzure(w http.ResponseWriter, r *http.Request) {
	c.listXML(w, r, "EnumerationResults", http.TimeFormat,
		"<Blob><Name>%s</Name><Last-Modified>%s</Last-Modified><Content-Length>%d</Content-Length></Blob>",
		"<BlobPrefix><Name>%s</Name></BlobPrefix>")
}

func (c *clouds) listXML(w http.ResponseWriter, r *http.Request, root, timeLayout, fileFormat, folderFormat string) {
	var text strings.Builder
	files, folders := c.list(r)
	for _, f := range files {
		fmt.Fprintf(&text, fileFormat, f.Name, f.Modified.Format(timeLayout), f.Size)
	}
	for _, name := range folders {
		fmt.Fprintf(&text, folderFormat, name)
	}
	fmt.Fprintf(w, "<%s>%s</%[1]s>", root, &text)
}

func (c *clouds) listGCS(w http.ResponseWriter, r *http.Request) {
	files, folders := c.list(r)
	_ = json.NewEncoder(w).Encode(map[string]any{"kind": "storage#objects", "items": files, "prefixes": folders})
}
