package cli

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lag_exporter/internal/testcluster"
)

func TestANamedGroupIsExportedThoughNoBrokerListsIt(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("orders", 1)
	f.Produce("orders", 0, 10)
	for _, group := range []string{"named", "excluded", "other"} {
		f.Commit(group, "orders", testcluster.Offsets{0: 3})
	}
	f.Fake.ControlKey(kmsg.ListGroups.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.Fake.KeepControl()
		return req.ResponseKind(), nil, true
	})
	p := startProgram(t, nil, "--kafka.server="+f.Addrs()[0], "--group.exclude=excluded",
		"--group.unlisted=named", "--group.unlisted=excluded", "--group.unlisted=missing")
	namedAlone := func(body string) bool {
		return strings.Contains(body, "\nkafka_consumer_group_up{groupId=\"named\"} 1\n") && strings.Count(body, "\nkafka_consumer_group_up{") == 1
	}
	if body := p.metricsWith(namedAlone); !namedAlone(body) {
		t.Errorf("want the group named alone in %s", body)
	}
	p.terminate()
}
