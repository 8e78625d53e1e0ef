package kafka

import (
	"testing"

	"lag_exporter/internal/testcluster"
)

func TestDepartedBrokerStaysDownWhileTopicsCannotBeDescribed(t *testing.T) {
	f := testcluster.New(t, testcluster.Config{})
	f.CreateTopic("t", 1)
	c := New(Config{Servers: f.Addrs()})
	defer c.Close()
	c.Groups(t.Context())
	c.departed[7] = true

	f.Refuse(0)
	c.Logs(t.Context(), []string{"t"})
	if brokers, _ := c.Health(); len(brokers) != 2 || brokers[1].Err == nil {
		t.Errorf("brokers = %v, want 7 among them and down", brokers)
	}
	f.Heal(0)
	c.Logs(t.Context(), []string{"t"})
	if brokers, _ := c.Health(); len(brokers) != 1 {
		t.Errorf("brokers = %v, want 7 gone once it is seen to hold no replica", brokers)
	}
}
