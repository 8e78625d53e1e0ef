package config

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestShardsAreDisjointCompleteAndEven(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	ids := []string{""}
	for i := range 2000 {
		id := make([]byte, 1+i%40)
		_, _ = random.Read(id)
		ids = append(ids, string(id), fmt.Sprint("service-", i))
	}
	for count := 1; count <= 12; count++ {
		sizes := make([]int, count)
		for _, id := range ids {
			owners := 0
			for i := range count {
				if (Shard{i, count}).Keep(id) {
					owners++
					sizes[i]++
				}
			}
			if owners != 1 {
				t.Fatalf("%q is in %d of %d shards", id, owners, count)
			}
		}
		for _, size := range sizes {
			if even := len(ids) / count; size < even*8/10 || size > even*12/10 {
				t.Errorf("uneven shards: %v", sizes)
			}
		}
	}
}

// The values are the first eight bytes of SHA-256, modulo 1000.
func TestTheShardOfAnIDNeverChanges(t *testing.T) {
	for id, want := range map[string]int{"billing": 79, "s3://bucket/query": 972} {
		if got := (Shard{Count: 1000}).Of(id).Index; got != want {
			t.Errorf("%s: %d, want %d", id, got, want)
		}
	}
}

func TestAShardOutOfRangeIsRefused(t *testing.T) {
	for _, text := range []string{"3/3", "-1/3", "0/0", "1", "a/b", "0/1/2"} {
		if new(Shard).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}
