// Package azure reads checkpoints from Azure Blob Storage and Data Lake Storage.
// It uses the Blob API for both, since that serves accounts with and without a
// hierarchical namespace.
package azure

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"lag_exporter/internal/setting"
	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
	"lag_exporter/sparkcheckpoint/internal/objectstore"
)

// scope is the same in every Azure cloud.
const scope = "https://storage.azure.com/.default"

var (
	// hostPattern matches CONTAINER@ACCOUNT.dfs.SUFFIX, or the same with "blob". A
	// private link or a DNS zone puts more labels after the account.
	hostPattern = regexp.MustCompile(`^([a-z0-9$][a-z0-9_-]*)@([a-z0-9][a-z0-9.-]*?)\.(?:dfs|blob)\.([a-z0-9.-]+)$`)
	sasPattern  = regexp.MustCompile(`(?i)[?&]sig=`)

	// entraCodePattern matches the code and first sentence of an error from Entra ID.
	entraCodePattern = regexp.MustCompile(`AADSTS[0-9]+: [^\\\r\n"]*?\.(\s|\\|"|$)`)
)

// Settings replace the account's address and the Azure SDK's default credentials.
type Settings struct {
	Endpoint string         `yaml:"endpoint"` // URL of the account's Blob service
	Key      setting.Secret `yaml:"key"`      // one of the account's access keys
	SASToken setting.Secret `yaml:"sas_token"`
}

// Validate returns the first setting that is wrong, with its key.
func (s Settings) Validate() error {
	plain := strings.HasPrefix(strings.ToLower(s.Endpoint), "http:")
	return cmp.Or(setting.ValidateEndpoint(s.Endpoint),
		setting.Require(!s.Key.IsSet() || !s.SASToken.IsSet(), "sas_token", "give a key or a SAS token, not both"),
		setting.Require(!plain || s.Key.IsSet() || s.SASToken.IsSet(), "endpoint", "an Entra ID token is never sent over plain HTTP: write https://, or give a key or a SAS token"))
}

// Resolve reads the container and the account from the URL's host. Its errors do
// not quote the URL, in which people put tokens.
func (s Settings) Resolve(location, host, path string) (sparkcheckpoint.Address, error) {
	if sasPattern.MatchString(location) {
		return sparkcheckpoint.Address{}, errors.New("a location cannot hold a SAS token: end it before the question mark, and give the token with --azure.sas-token-file or azure.sas_token")
	}
	match := hostPattern.FindStringSubmatch(strings.ToLower(host))
	if match == nil {
		return sparkcheckpoint.Address{}, errors.New("the location must name a container and an account: write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or wasbs://CONTAINER@ACCOUNT.blob.core.windows.net/PATH")
	}
	volume := match[1] + "@" + match[2] + ".blob." + match[3]
	return sparkcheckpoint.Address{Endpoint: s.Endpoint, Volume: volume, Dir: sparkcheckpoint.AsDir(path)[1:]}, nil
}

// Opener returns a function that opens the store of a volume, which is CONTAINER@HOST.
func (s Settings) Opener(onRequest func(operation string)) func(volume string) sparkcheckpoint.Store {
	method, login := entraID, entraLogin(func() (azcore.TokenCredential, error) { return azidentity.NewDefaultAzureCredential(nil) })
	switch {
	case s.Key.IsSet():
		method, login = sharedKey, secretLogin(s.Key, parseKey)
	case s.SASToken.IsSet():
		method, login = sasToken, secretLogin(s.SASToken, parseSASToken)
	}
	client := objectstore.NewClient(login)
	return func(volume string) sparkcheckpoint.Store {
		return &objectstore.Store{Service: newContainer(volume, s.Endpoint, method), Client: client, OnRequest: onRequest}
	}
}

func secretLogin(secret setting.Secret, parse func(string) (string, error)) objectstore.Login {
	return func(context.Context) (string, time.Time, error) {
		text, err := secret.Read()
		if err == nil {
			text, err = parse(strings.TrimSpace(text))
		}
		if err != nil {
			return "", time.Time{}, sparkcheckpoint.Faultf(lag.Unauthenticated, "no Azure credentials: %v", err)
		}
		return text, time.Time{}, nil
	}
}

func parseKey(text string) (string, error) {
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", errors.New("the key is not base64: give the account's access key alone, not a connection string")
	}
	return string(key), nil
}

// parseSASToken also takes a token with its question mark, or with a URL before it.
func parseSASToken(text string) (string, error) {
	token, err := url.ParseQuery(text[strings.IndexByte(text, '?')+1:])
	if err != nil || !token.Has("sig") {
		return "", errors.New("the SAS token has no signature: give all of it, as in sv=...&sig=..., and not a connection string")
	}
	// A token that was copied decoded has plus signs in its signature, and none has spaces.
	token.Set("sig", strings.ReplaceAll(token.Get("sig"), " ", "+"))
	return token.Encode(), nil
}

// entraLogin builds the chain of credentials for each token, so that it follows
// changed files and never keeps to a choice that it made while a source was down.
func entraLogin(newChain func() (azcore.TokenCredential, error)) objectstore.Login {
	return func(ctx context.Context) (string, time.Time, error) {
		var token azcore.AccessToken
		chain, err := newChain()
		if err == nil {
			token, err = chain.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
		}
		if err != nil {
			// The SDK's message runs to many lines, with ids that differ each time.
			firstLine, _, _ := strings.Cut(err.Error(), "\n")
			cause := cmp.Or(entraCodePattern.FindString(err.Error()), firstLine)
			return "", time.Time{}, sparkcheckpoint.Faultf(lag.Unauthenticated,
				"no Azure credentials (%.300s): give the exporter a managed or workload identity, a SAS token or a key", strings.TrimRight(cause, ". \\\"\r\n"))
		}
		return token.Token, token.ExpiresOn, nil
	}
}
