package config

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// Shard is one of Count parts of all groups and queries. The zero value is all of them.
type Shard struct {
	Index, Count int
}

// UnmarshalText reads "I/N".
func (s *Shard) UnmarshalText(text []byte) error {
	i, n, _ := strings.Cut(string(text), "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(i))
	count, countErr := strconv.Atoi(strings.TrimSpace(n))
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return fmt.Errorf("%q is not a shard; write I/N with I from 0 to N-1, such as 0/3", text)
	}
	*s = Shard{index, count}
	return nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Of returns the shard that has this id. The hash must never change: during an
// upgrade, shards of two versions run side by side.
func (s Shard) Of(id string) Shard {
	if s.Count <= 1 {
		return s
	}
	sum := sha256.Sum256([]byte(id))
	return Shard{int(binary.BigEndian.Uint64(sum[:]) % uint64(s.Count)), s.Count}
}

// Keep reports whether id is in this shard.
func (s Shard) Keep(id string) bool { return s.Of(id) == s }
