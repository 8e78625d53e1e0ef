package setting

import (
	"errors"
	"regexp"
	"strings"
)

// secretKey matches the keys of secrets in YAML and in Burrow's file, other than passwords.
const secretKey = `(url|url.open|url.close|headers|extras|token|sas_token|key|credentials)`

// startOfSecret matches the text that introduces a secret, in any of the formats that are read.
var startOfSecret = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`password["']?\s*[:=]`,
	`\s` + secretKey + `["']?\s*[:=]`,
	`^` + secretKey + `:\s`,
	`(\.(secret|key|pem|token)|clientsecret|jaas\.config|user\.info)\s*(=|:\D)`, // a property; a host's port has digits
	`\.(password|secret|key|pem|jaas\.config)\s+\S`,                             // one without its equals sign
	`\s[\w-]+(\.[\w-]+)+\s*=`,                                                   // any further property
	`(?-i:LAG_EXPORTER_\w+|_SECRET\w*|_TOKEN)=`,                                 // a further variable
	`PRIVATE KEY-`,
}, "|"))

// CheckPlain refuses a text that is not meant to be a secret, and seems to hold one.
// That happens when lines run together, or a quote or an indent takes in the next line.
// Every text from a user's settings passes here first, so later errors, pages and
// metrics may repeat it.
func CheckPlain(text string) error {
	if startOfSecret.MatchString(text) {
		return errors.New("another setting or a secret has run into this one; give each a line of its own, and check the quotes, indents and line ends")
	}
	return nil
}
