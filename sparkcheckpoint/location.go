package sparkcheckpoint

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// Location is a checkpoint, or a folder or prefix above many.
type Location struct {
	Name string // stands for URL in ids; optional
	URL  string // s3://, s3a://, s3n://, file: or a path
	S3   S3Options
}

// S3Options override the AWS SDK's own settings. A local folder ignores them.
type S3Options struct {
	Endpoint string // URL of an S3-compatible store
	Region   string // only the first guess: the store's answer corrects it
	RoleARN  string // assumed with the SDK's credentials
}

var (
	// A scheme has two letters or more, so that C:/ is a path.
	schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):(/.*)$`)
	bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	regionPattern = regexp.MustCompile(`^[A-Za-z0-9-]*$`)
)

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
	if err := l.Validate(); err != nil {
		return Location{}, err
	}
	return l, nil
}

// Validate says what is wrong with l and how to fix it. It does no I/O.
func (l Location) Validate() error {
	if strings.Contains(l.Name, "/") || strings.ContainsFunc(l.Name, unicode.IsControl) {
		return fmt.Errorf("the name %q has a slash or a control character: use a plain name such as orders", l.Name)
	}
	if _, err := l.place(); err != nil {
		return err
	}
	return l.S3.validate()
}

func (o S3Options) validate() error {
	if o.Endpoint != "" {
		// The endpoint is not quoted, since it may hold a password.
		u, err := url.Parse(o.Endpoint)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
			return errors.New("the S3 endpoint is not a plain http or https URL: write it as https://HOST[:PORT]")
		}
	}
	if !regionPattern.MatchString(o.Region) {
		return fmt.Errorf("the S3 region %q is not a region's code: write it like eu-west-1", o.Region)
	}
	if o.RoleARN != "" && !arn.IsARN(o.RoleARN) {
		return fmt.Errorf("the S3 role %q is not an ARN: write it as arn:aws:iam::ACCOUNT:role/NAME", o.RoleARN)
	}
	return nil
}

// distinct validates the locations and drops repeats. It refuses two that could
// give one id to different checkpoints.
func distinct(locations []Location) ([]Location, error) {
	var kept []Location
	for _, l := range locations {
		if err := l.Validate(); err != nil {
			return nil, err
		}
		for _, other := range kept {
			if l.shadows(other) || other.shadows(l) {
				return nil, fmt.Errorf("the locations %q and %q would give their queries the same ids: give each a name of its own", other.URL, l.URL)
			}
		}
		if !slices.ContainsFunc(kept, func(other Location) bool { return other.id("") == l.id("") }) {
			kept = append(kept, l)
		}
	}
	return kept, nil
}

// shadows reports whether l has the id of other, at or below it, for another folder.
func (l Location) shadows(other Location) bool {
	rel, ok := strings.CutPrefix(other.id("")+"/", l.id("")+"/")
	return ok && (l.url(rel) != other.url("") || l.S3.Endpoint != other.S3.Endpoint)
}

// place is a location as its store addresses it.
type place struct {
	bucket string // empty for a local folder
	dir    string // ends in a slash, or is empty for a whole bucket
}

// place reads the URL as Hadoop does, so that the text given to Spark names the
// same folder here: doubled slashes collapse and percent signs are literal.
func (l Location) place() (place, error) {
	text := strings.TrimSpace(l.URL)
	if text == "" || strings.ContainsFunc(text, unicode.IsControl) {
		return place{}, errors.New("the location is empty or has a control character: give s3://BUCKET/PREFIX or a folder")
	}
	match := schemePattern.FindStringSubmatch(text)
	if match == nil {
		return localPlace(text)
	}
	scheme, rest := strings.ToLower(match[1]), match[2]
	var host string
	if after, ok := strings.CutPrefix(rest, "//"); ok {
		host, rest, _ = strings.Cut(after, "/")
	}
	dir := path.Clean("/" + rest)

	switch scheme {
	case "file":
		if host != "" && host != "localhost" {
			return place{}, errors.New("a file: location cannot name a host: write file:///FOLDER, with three slashes")
		}
		return localPlace(dir)
	case "s3", "s3a", "s3n":
		if bucketPattern.MatchString(host) {
			return place{bucket: host, dir: asDir(dir)[1:]}, nil
		}
		if strings.Contains(text, "@") {
			return place{}, errors.New("an S3 location cannot hold credentials: write s3://BUCKET/PREFIX and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
		}
		return place{}, fmt.Errorf("the location %q names no bucket: write s3://BUCKET/PREFIX, and give a host as the S3 endpoint", text)
	}
	return place{}, fmt.Errorf("%s: locations are not supported: give s3://BUCKET/PREFIX, or mount the store and give the folder", scheme)
}

func localPlace(dir string) (place, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return place{}, fmt.Errorf("the location %q cannot be resolved, so give an absolute path: %w", dir, err)
	}
	return place{dir: asDir(filepath.ToSlash(abs))}, nil
}

func asDir(p string) string { return strings.TrimSuffix(p, "/") + "/" }

// id is the id of the query in the folder rel below l. With an empty rel it is
// the id of l itself.
func (l Location) id(rel string) string {
	if l.Name != "" {
		return below(l.Name, rel)
	}
	return l.url(rel)
}

// url is the folder rel below l, spelled as l is.
func (l Location) url(rel string) string { return below(strings.TrimSpace(l.URL), rel) }

func below(base, rel string) string {
	if joined := strings.TrimRight(strings.TrimRight(base, "/")+"/"+rel, "/"); joined != "" {
		return joined
	}
	return "/"
}
