package setting

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// ValidateEndpoint checks the setting that replaces a service's usual address, which may be
// empty. Its error does not quote the text, which may hold a password.
func ValidateEndpoint(text string) error {
	u, err := url.Parse(text)
	plain := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == ""
	return Require(text == "" || plain, "endpoint", "write it as https://HOST[:PORT], with no credentials in it")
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
