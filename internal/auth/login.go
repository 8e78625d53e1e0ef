package auth

import "github.com/jcmturner/gokrb5/v8/client"

// Client reads the keytab or ticket cache as it is now, and returns a Kerberos
// client for a service other than Kafka. The caller must destroy it.
func (k Kerberos) Client(principal string) (*client.Client, error) {
	login, err := (&SASL{Username: principal, Kerberos: k}).readKerberos()
	if err != nil {
		return nil, err
	}
	return login()
}
