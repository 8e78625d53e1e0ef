// Package stores turns the checkpoint locations of a configuration into a
// [sparkcheckpoint.Source]. It is the only package that knows every kind of store.
package stores

import (
	"regexp"
	"time"

	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/azure"
	"lag_exporter/sparkcheckpoint/gcs"
	"lag_exporter/sparkcheckpoint/hdfs"
	"lag_exporter/sparkcheckpoint/local"
	"lag_exporter/sparkcheckpoint/s3"
)

// Location is a checkpoint, or a folder or prefix above many. It has a field of
// settings for each kind of store, and the URL's scheme says which one applies.
type Location struct {
	Name string `yaml:"name"` // stands for URL in ids; optional
	URL  string `yaml:"url"`

	SearchInterval time.Duration `yaml:"search_interval"` // 0 keeps to a budget

	Topics           setting.Filter `yaml:"topics"`
	Sources          []string       `yaml:"sources"` // ids; empty for all
	Assign           bool           `yaml:"assign"`
	SubscribePattern *regexp.Regexp `yaml:"subscribe_pattern"`

	S3    s3.Settings    `yaml:"s3"`
	GCS   gcs.Settings   `yaml:"gcs"`
	Azure azure.Settings `yaml:"azure"`
	HDFS  hdfs.Settings  `yaml:"hdfs"`
}

// kinds has a row for each kind of store. A URL without a scheme is a file.
func (l Location) kinds() []kind {
	return []kind{
		{[]string{"file"}, "", local.Settings{}},
		{[]string{"s3", "s3a", "s3n"}, "s3", l.S3},
		{[]string{"gs"}, "gcs", l.GCS},
		{[]string{"abfss", "abfs", "wasbs", "wasb"}, "azure", l.Azure},
		{[]string{"hdfs"}, "hdfs", l.HDFS},
	}
}

type kind struct {
	schemes  []string
	key      string // of its settings in a Location
	settings settings
}

// settings is what each store's package provides, as a comparable struct.
type settings interface {
	Validate() error
	// Resolve checks a URL, which comes with its host and clean path. It does no I/O.
	Resolve(url, host, path string) (sparkcheckpoint.Address, error)
	// Opener is called once for equal settings, and its result once for each
	// volume. The stores connect on first use, and report each request they send.
	Opener(onRequest func(operation string)) func(volume string) sparkcheckpoint.Store
}

// Open validates the locations and returns their source. It sends no request.
// onRequest, unless nil, is told of every request to a store, retries included.
func Open(locations []Location, opts sparkcheckpoint.Options, onRequest func(operation string)) (*sparkcheckpoint.Source, error) {
	all, err := resolveAll(locations)
	if err != nil {
		return nil, err
	}
	if onRequest == nil {
		onRequest = func(string) {}
	}
	type volume struct {
		settings settings
		name     string
	}
	openers := map[settings]func(string) sparkcheckpoint.Store{}
	stores := map[volume]sparkcheckpoint.Store{}
	opened := make([]sparkcheckpoint.Location, len(all))
	for i, r := range all {
		if openers[r.settings] == nil {
			openers[r.settings] = r.settings.Opener(onRequest)
		}
		v := volume{r.settings, r.address.Volume}
		if stores[v] == nil {
			stores[v] = openers[r.settings](v.name)
		}
		opened[i] = r.Location
		opened[i].Store, opened[i].Dir = stores[v], r.address.Dir
	}
	return sparkcheckpoint.New(opened, opts), nil
}

// Validate returns the error that [Open] would, as a [*setting.Error] whose key
// begins with the location's index.
func Validate(locations []Location) error {
	_, err := resolveAll(locations)
	return err
}

// ValidateSettings checks all but the name and URL, and so the settings of every kind of store.
func (l Location) ValidateSettings() error {
	if l.SearchInterval < 0 {
		return setting.Errorf("search_interval", "give more than 0, such as 1m")
	}
	if l.Assign && l.SubscribePattern != nil {
		return setting.Errorf("assign", "a source has either assign or a subscribe pattern; keep one of the two")
	}
	for _, k := range l.kinds() {
		if err := k.settings.Validate(); err != nil {
			return setting.WithKey(k.key, err)
		}
	}
	return nil
}
