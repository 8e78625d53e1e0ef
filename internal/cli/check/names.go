package check

import "strings"

// keysOfFlags has the setting of each flag that advice mentions.
var keysOfFlags = map[string]string{
	"--tls.enabled": "tls.enabled", "--tls.ca-file": "tls.ca_file", "--tls.cert-file": "tls.cert_file",
	"--tls.server-name": "tls.server_name", "--sasl.mechanism": "sasl.mechanism",
}

// inUsersTerms replaces each flag in advice with the place where this user gives that
// setting. Beside a file that sets the cluster, the flag would be refused.
func (c *clusterCheck) inUsersTerms(advice string) string {
	for flag, key := range keysOfFlags {
		name := c.NameOf(key)
		if file, inFile, ok := strings.Cut(name, ": "); ok {
			name = inFile + " (" + file + ")"
		}
		advice = strings.ReplaceAll(advice, flag, name)
	}
	return advice
}
