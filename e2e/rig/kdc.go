//go:build e2e

package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The realm of a [KDC], and the password of its user.
const (
	Realm            = "EXAMPLE.TEST"
	KerberosPassword = "dummy-kerberos-password"
)

// KDC is a running MIT Kerberos KDC, with the user lag.
type KDC struct {
	Config, ServiceKeytab, UserKeytab, UserCache string
}

func installKDC(t testing.TB) {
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

// StartKDC starts a KDC whose ServiceKeytab holds the given principals.
func StartKDC(t testing.TB, services ...string) *KDC {
	installKDC(t)
	dir := t.TempDir()
	k := &KDC{ServiceKeytab: filepath.Join(dir, "service.keytab"), UserKeytab: filepath.Join(dir, "lag.keytab"), UserCache: filepath.Join(dir, "cache")}
	k.Config = WriteFile(t, "krb5.conf", fmt.Sprintf(`[libdefaults]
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
`, Realm, FreeAddr(t), dir))
	command := func(path string, args ...string) Command {
		return Command{Path: path, Args: args, Env: []string{"KRB5_CONFIG=" + k.Config, "KRB5_KDC_PROFILE=" + k.Config}}
	}
	command("/usr/sbin/kdb5_util", "create", "-s", "-P", "dummy-master-password").Run(t)
	admin := func(args ...string) { command("/usr/sbin/kadmin.local", args...).Run(t) }
	for _, service := range services {
		admin("addprinc", "-randkey", service)
		admin("ktadd", "-k", k.ServiceKeytab, service)
	}
	admin("addprinc", "-pw", KerberosPassword, "lag")
	admin("ktadd", "-norandkey", "-k", k.UserKeytab, "lag")
	command("/usr/sbin/krb5kdc", "-n").Start(t).AwaitLog(t, "commencing operation")
	command("/usr/bin/kinit", "-k", "-t", k.UserKeytab, "-c", k.UserCache, "lag").Run(t)
	return k
}
