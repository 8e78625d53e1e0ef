//go:build e2e

package secure

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"lag_exporter/e2e/rig"
)

const (
	realm            = "EXAMPLE.TEST"
	kerberosPassword = "dummy-kerberos-password"
)

// kdc is a running MIT Kerberos KDC, with the broker's principal and the user lag.
type kdc struct {
	config, brokerKeytab, userKeytab, userCache string
}

func installKDC(t *testing.T) {
	packages := []string{"krb5-kdc", "krb5-admin-server", "krb5-user"}
	_, kdcErr := os.Stat("/usr/sbin/krb5kdc")
	_, adminErr := os.Stat("/usr/sbin/kadmin.local")
	_, userErr := os.Stat("/usr/bin/kinit")
	if errors.Join(kdcErr, adminErr, userErr) == nil {
		return
	}
	if os.Geteuid() != 0 {
		t.Fatalf("these tests need Debian's KDC: as root, apt-get install %v", packages)
	}
	install := exec.CommandContext(t.Context(), "apt-get", append([]string{"install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=120"}, packages...)...)
	// The last two keep the packages from starting their services, under either init system.
	install.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive", "RUNLEVEL=1", "SYSTEMD_OFFLINE=1")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("apt-get install %v (try apt-get update first): %v\n%s", packages, err, output)
	}
}

func startKDC(t *testing.T) *kdc {
	installKDC(t)
	dir := t.TempDir()
	k := &kdc{brokerKeytab: filepath.Join(dir, "broker.keytab"), userKeytab: filepath.Join(dir, "lag.keytab"), userCache: filepath.Join(dir, "cache")}
	k.config = rig.WriteFile(t, "krb5.conf", fmt.Sprintf(`[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %[2]s
    kdc_listen = %[2]s
    kdc_tcp_listen = %[2]s
    database_name = %[3]s/principal
    key_stash_file = %[3]s/stash
    default_principal_flags = +preauth
  }
[logging]
  kdc = STDERR
`, realm, rig.FreeAddr(t), dir))
	command := func(path string, args ...string) rig.Command {
		return rig.Command{Path: path, Args: args, Env: []string{"KRB5_CONFIG=" + k.config, "KRB5_KDC_PROFILE=" + k.config}}
	}
	command("/usr/sbin/kdb5_util", "create", "-s", "-P", "dummy-master-password").Run(t)
	for _, args := range [][]string{
		{"addprinc", "-randkey", "kafka/127.0.0.1"},
		{"addprinc", "-pw", kerberosPassword, "lag"},
		{"ktadd", "-k", k.brokerKeytab, "kafka/127.0.0.1"},
		{"ktadd", "-norandkey", "-k", k.userKeytab, "lag"},
	} {
		command("/usr/sbin/kadmin.local", args...).Run(t)
	}
	command("/usr/sbin/krb5kdc", "-n").Start(t).AwaitLog(t, "commencing operation")
	command("/usr/bin/kinit", "-k", "-t", k.userKeytab, "-c", k.userCache, "lag").Run(t)
	return k
}
