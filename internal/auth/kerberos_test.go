package auth

import (
	"testing"

	"lag_exporter/internal/testauth"
)

func TestAKerberosConfigurationWithNewerSettingsIsRead(t *testing.T) {
	conf, err := readKrb5(testauth.File(t, "\ufeff[libdefaults]\r\n dns_canonicalize_hostname = fallback\r\n default_realm = EXAMPLE.TEST\r\n"))
	if err != nil || conf.LibDefaults.DefaultRealm != "EXAMPLE.TEST" {
		t.Errorf("%+v, %v", conf, err)
	}
}
