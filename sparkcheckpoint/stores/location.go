package stores

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"lag_exporter/internal/setting"
	"lag_exporter/sparkcheckpoint"
)

// A scheme has two letters or more, so that C:/ is a path.
var urlPattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*)|/)(.*)$`)

// ParseLocation parses "[NAME=]LOCATION". A name has no slash, so an equals
// sign may occur in a location.
func ParseLocation(s string) (Location, error) {
	l := Location{URL: strings.TrimSpace(s)}
	if name, rest, ok := strings.Cut(s, "="); ok && !strings.Contains(name, "/") {
		l = Location{Name: strings.TrimSpace(name), URL: strings.TrimSpace(rest)}
		if l.Name == "" {
			return Location{}, errors.New(`the name before "=" is empty: write NAME=LOCATION, or the location alone`)
		}
	}
	_, err := l.resolve()
	return l, err
}

// resolved is a valid location, whose store is not open yet.
type resolved struct {
	sparkcheckpoint.Location
	index    int // in the user's list
	settings settings
	address  sparkcheckpoint.Address
}

// resolve reads the URL as Hadoop does, so that the text given to Spark names the
// same folder here: doubled slashes collapse and percent signs are literal.
func (l Location) resolve() (r resolved, err error) {
	r.Location = sparkcheckpoint.Location{
		Name: l.Name, URL: strings.TrimSpace(l.URL), SearchInterval: l.SearchInterval, KeepTopic: l.Topics.Keep, Assigned: l.Assign,
	}
	r.Sources = strings.FieldsFunc(strings.Join(l.Sources, ","), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	if l.SubscribePattern != nil {
		// As in Spark, it must match the whole name.
		if r.SubscribePattern, err = regexp.Compile("^(?:" + l.SubscribePattern.String() + ")$"); err != nil {
			return r, setting.WithKey("subscribe_pattern", err)
		}
	}
	if strings.Contains(r.Name, "/") || strings.ContainsFunc(r.Name, unicode.IsControl) {
		return r, fmt.Errorf("the name %q has a slash or a control character: use a plain name such as orders", r.Name)
	}
	if r.URL == "" || strings.ContainsFunc(r.URL, unicode.IsControl) {
		return r, errors.New("the location is empty or has a control character: give s3://BUCKET/PREFIX or a folder")
	}
	if strings.Contains(r.URL, "**") {
		return r, errors.New(`a location cannot hold "**": end it before that, since all folders below it are searched`)
	}
	scheme, host, dir := "file", "", r.URL
	if match := urlPattern.FindStringSubmatch(r.URL); match != nil {
		scheme, host, dir = strings.ToLower(match[1]), match[2], path.Clean("/"+match[3])
	}
	for _, k := range l.kinds() {
		if slices.Contains(k.schemes, scheme) {
			r.settings = k.settings
			r.address, err = k.settings.Resolve(r.URL, host, dir)
			return r, cmp.Or(l.ValidateSettings(), err)
		}
	}
	return r, fmt.Errorf("%s: locations are not supported: give the s3://, gs://, abfss:// or hdfs:// location behind it, or mount the store and give the folder", scheme)
}

// resolveAll drops repeated locations, and refuses two that could give one id to
// different checkpoints.
func resolveAll(locations []Location) ([]resolved, error) {
	var all []resolved
	byID := map[string]resolved{}
	for i, l := range locations {
		r, err := l.resolve()
		if err != nil {
			return nil, setting.WithKey(setting.Index("", i), err)
		}
		r.index = i
		all = append(all, r)
		if _, repeated := byID[r.ID("")]; !repeated {
			byID[r.ID("")] = r
		}
	}
	// A location gives out its own id and those below it. So where one has the id
	// of another, or an id below that, both must mean the same folder by it.
	for _, r := range all {
		id := r.ID("") + "/"
		for end, char := range id {
			if char != '/' {
				continue
			}
			above, ok := byID[id[:end]]
			if ok && (above.URLOf(id[end+1:]) != r.URLOf("") || above.address.Endpoint != r.address.Endpoint) {
				return nil, setting.Errorf(setting.Index("", max(r.index, above.index)),
					"the locations %q and %q would give their queries the same ids: give each a name of its own", above.URL, r.URL)
			}
		}
	}
	return slices.DeleteFunc(all, func(r resolved) bool { return byID[r.ID("")].index != r.index }), nil
}
