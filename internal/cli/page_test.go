package cli

import (
	"net/http"
	"strings"
	"testing"
)

func TestPageIsServedAtTheRootAndNowhereElse(t *testing.T) {
	_, server := billingCluster(t)
	p := startProgram(t, nil, server)
	for _, path := range []string{"/", "/group?id=billing"} {
		if body := p.get(path); !strings.Contains(body, ">billing<") {
			t.Errorf("%s: %s", path, body)
		}
	}
	resp, err := http.Get(p.url + "/metric")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusNotFound {
		t.Errorf("a mistyped path: %s", resp.Status)
	}
	p.terminate()
}
