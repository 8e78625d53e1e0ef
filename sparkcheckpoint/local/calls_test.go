package local

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"lag_exporter/lag"
)

func TestCallsThatHangDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &calls{threads: make(chan struct{}, maxCalls)}
		mounted := make(chan struct{})
		var began atomic.Int64
		try := func(path string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := call(ctx, c, path, func() (int, error) {
				if began.Add(1); path != "well" {
					<-mounted
				}
				return 0, nil
			})
			return err
		}
		for range 2 * maxCalls {
			if err := try("hangs"); lag.ReasonOf(err) != lag.Timeout {
				t.Fatalf("got %v, want a timeout", err)
			}
		}
		if err := try("well"); err != nil || began.Load() != 2 {
			t.Errorf("another path gave %v, after %d calls", err, began.Load())
		}
		for i := range 2 * maxCalls {
			_ = try(fmt.Sprint(i))
		}
		if began.Load() != maxCalls+1 {
			t.Errorf("%d calls began, want %d", began.Load(), maxCalls+1)
		}
		close(mounted)
		if err := try("hangs"); err != nil {
			t.Errorf("after the hang: %v", err)
		}
	})
}
