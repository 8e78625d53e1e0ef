package setting

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// IsEndpoint reports whether text is an HTTP or HTTPS address with neither a user nor a query.
func IsEndpoint(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == ""
}

// CheckLabelName refuses a name that cannot be added to series which have the taken ones.
func CheckLabelName(name string, taken []string) error {
	switch {
	case !model.LegacyValidation.IsValidLabelName(name) || strings.HasPrefix(name, "__"):
		return fmt.Errorf("%q is not a label name; use letters, digits and _, and start with a letter", name)
	case slices.Contains(taken, name):
		return fmt.Errorf("the series have a label %q already; choose another name", name)
	}
	return nil
}
