package sparkcheckpoint_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"lag_exporter/lag"
	"lag_exporter/sparkcheckpoint"
)

func TestProcessedPosition(t *testing.T) {
	const delta = `{"sourceVersion":1,"reservoirId":"r","reservoirVersion":8,"index":-1}`
	epoch := func(offset int) string { return "v1\n\n" + at("t", offset) }
	inFlight := func(processed, planned string) files {
		return files{"offsets/4": processed, "commits/4": commit, "offsets/5": planned}
	}
	for _, test := range []struct {
		name  string
		files files
		want  string
	}{
		{"all committed", committed("", 0, 3), "t/0=30"},
		{"batch in flight is not processed", inFlight(v1(at("t", 1, 2)), v1(at("t", 1, 9))), "t/0=1 t/1=2>9"},
		{"batches are ordered by number", committed("", 998, 1001), "t/0=10010"},
		{"numbers with gaps", join(committed("", 0, 0), committed("", 7, 7), files{"offsets/14": v1(at("t", 99))}), "t/0=70>99"},
		{"commits several behind", join(committed("", 0, 1), files{"offsets/2": v1(at("t", 25)), "offsets/3": v1(at("t", 35))}), "t/0=25>35"},
		{"no commits at all", files{"offsets/4": v1(at("t", 4)), "offsets/5": v1(at("t", 5))}, "t/0=4>5"},
		{"batch without data", inFlight(v1(at("t", 4)), v1(at("t", 4))), "t/0=4"},
		{"plan goes backwards", inFlight(v1(at("t", 40)), v1(at("t", 0))), "t/0=40>0"},
		{"offsets beyond a float's precision", files{"offsets/0": v1(`{"t":{"0":9007199254740993}}`), "commits/0": ""}, "t/0=9007199254740993"},

		{"first batch counts from the initial offsets", files{"offsets/0": v1(at("t", 510)), "sources/0/0": began(at("t", 500))}, "t/0=500>510"},
		{"first batch without initial offsets", files{"offsets/0": v1(at("t", 510))}, "t/0=unknown>510"},
		{"first batch with damaged initial offsets", files{"offsets/0": v1(at("t", 510)), "sources/0/0": began(`{"t":{"0":5`)}, "t/0=unknown>510"},
		{"only initial offsets", files{"sources/0/0": began(at("t", 500))}, "t/0=500"},
		{"initial offsets of Spark 2.1.0", files{"sources/0/0": "\x0f" + at("t", 500)}, "t/0=500"},
		{"nothing but an id", files{"metadata": metadata, "offsets/.0.tmp": ""}, ""},

		{"continuous mode resumes from the commit", files{"offsets/1": epoch(1), "commits/1": commit, "offsets/2": epoch(2), "offsets/3": epoch(3)}, "t/0=1>3"},
		{"continuous mode without a commit", files{"offsets/0": epoch(1), "offsets/1": epoch(2)}, "t/0=unknown>2"},

		{"added partition", inFlight(v1(at("t", 4)), v1(at("t", 5, 3))), "t/0=4>5 t/1=start>3"},
		{"added topic", inFlight(v1(at("t", 4)), v1(`{"t":{"0":4},"u":{"0":2}}`)), "t/0=4 u/0=start>2"},
		{"first topic to match a pattern", inFlight(v1("{}"), v1(at("t", 2))), "t/0=start>2"},
		{"dropped partition", inFlight(v1(at("t", 4, 4)), v1(at("t", 5))), "t/0=4>5"},

		{"no Kafka source", inFlight(v1(delta), v1(delta)), ""},
		{"mixed sources", inFlight(v1(delta, "-", at("t", 1), "7"), v1(delta, "-", at("t", 2), "8")), "t/0=1>2"},
		{"two Kafka sources", inFlight(v1(at("t", 1), at("u", 5)), v1(at("t", 2), at("u", 6))), "t/0=1>2 u/0=5>6"},
		{"source used twice counts once", inFlight(v1(at("t", 1), at("t", 1)), v1(at("t", 2), at("t", 2))), "t/0=1>2"},
		{"lower of two sources on one topic", inFlight(v1(at("t", 1, 8), at("t", 5, 3)), v1(at("t", 2, 9), at("t", 6, 4))), "t/0=1>2 t/1=3>4"},
		{"source that had no offset", join(inFlight(v1("3", "-"), v1("4", at("t", 9))), files{"sources/0/0": began("1700000000"), "sources/1/0": began(at("t", 6))}), "t/0=6>9"},
		{"source that had no offset takes its own beginning", join(inFlight(v1(at("t", 50), "-"), v1(at("t", 60), at("t", 60))),
			files{"sources/0/0": began(at("t", 1)), "sources/1/0": began(at("t", 40))}), "t/0=40>60"},
		{"three lines and two source folders", files{
			"offsets/0": v1(at("t", 9), at("t", 9), at("u", 4)), "sources/0/0": began(at("t", 7)), "sources/1/0": began(at("u", 0)),
		}, "t/0=7>9 u/0=0>4"},
		{"sources with overlapping topics", files{
			"offsets/0":   v1(`{"t":{"0":9},"u":{"0":9}}`, `{"t":{"0":9},"u":{"0":9}}`, at("t", 9)),
			"sources/0/0": began(`{"t":{"0":5},"u":{"0":6}}`), "sources/1/0": began(at("t", 7)),
		}, "t/0=5>9 u/0=6>9"},
		{"named sources pair by name", inFlight(v2("a:"+at("t", 1), "b:"+delta), v2("b:"+delta, "c:-", "a:"+at("t", 2))), "t/0=1>2"},
		{"named source added and removed", join(inFlight(v2("old:"+at("t", 1)), v2("new:"+at("u", 8))), files{"sources/new/0": began(at("u", 3))}), "u/0=3>8"},

		{"stray files", join(committed("", 1, 1), files{
			"offsets/2": v1(at("t", 20)), "offsets/.3.abc.tmp": "", "offsets/.2.crc": "x", "offsets/9.bak": "x", "offsets/__tmp_path_dir/9": "x",
			"offsets/8/9": "x", "offsets_old/9": "x", "offsets_$folder$": "", "commits/.2.abc.tmp": commit, "commits/__tmp_path_dir/2": commit,
			"sources/0/offsets/0": "x", "state/0/0/1.delta": "x",
		}), "t/0=10>20"},
		{"empty batch metadata", files{"offsets/0": "v1\n{}\n" + at("t", 3), "commits/0": "v1\n{}"}, "t/0=3"},
		{"damaged metadata", join(committed("", 1, 1), files{"metadata": "{"}), "t/0=10"},
	} {
		t.Run(test.name, func(t *testing.T) {
			inEachStore(t, func(t *testing.T, f *fixture) {
				expect(t, f.put(test.files).source(t), strings.TrimSpace("q "+test.want))
			})
		})
	}
}

func TestUnreadableCheckpointNamesTheCauseAndSparesOthers(t *testing.T) {
	for _, test := range []struct {
		files   files
		reason  lag.Reason
		message string
	}{
		{join(committed("a/", 0, 1), files{"a/offsets/2": ""}), lag.Invalid, "a/offsets/2: the file is damaged: it is empty"},
		{files{"a/offsets/1": v1(`{"t":`), "a/offsets/2": v1(at("t", 1))}, lag.Invalid, "a/offsets/1: the file is damaged: its JSON is cut short"},
		{files{"a/offsets/7": v1(at("t", 1))}, lag.Invalid, "lacks the batch to resume from"},
		{files{"a/metadata": metadata, "a/commits/7": commit}, lag.Invalid, "commits/7 has no file in offsets/"},
		{files{"a/offsets/0": strings.Repeat(" ", sparkcheckpoint.MaxFileSize+1)}, lag.Invalid, "larger than the limit of 16 MiB"},
		{files{"a/offsets/0": "\xac\xed\x00\x05sr"}, lag.Unsupported, "Spark 2.0"},
		{files{"a/offsets/0": "v3\n{}\nx"}, lag.Unsupported, "version v3"},
		{files{"a/checkpoint-1700000000000": "LZ4Block", "a/checkpoint-1700000000000.bk": ""}, lag.Unsupported, "DStream"},
	} {
		t.Run(test.message, func(t *testing.T) {
			inEachStore(t, func(t *testing.T, f *fixture) {
				s := f.put(test.files, committed("b/", 1, 1)).source(t)
				want := fmt.Sprintf("q/a !%s; q/b t/0=10", test.reason)
				expectMessage(t, expect(t, s, want)[0].Err, test.message)

				gets := f.gets.Load()
				expect(t, s, want)
				if f.gets.Load() != gets {
					t.Error("an unchanged file was fetched again")
				}
			})
		})
	}
}

func TestQueryFollowsTheCheckpointThroughItsLife(t *testing.T) {
	inEachStore(t, func(t *testing.T, f *fixture) {
		s := f.source(t)
		step := func(change files, positions, want string) {
			t.Helper()
			f.put(change)
			r := expect(t, s, positions)[0]
			q := r.Query
			if got := fmt.Sprintf("%s %s %s %d/%d", r.Kind, q.ID, r.State, q.Committed, q.Planned); got != want {
				t.Errorf("the query is %q, want %q", got, want)
			}
			if q.PlannedAt.IsZero() != (q.Planned < 0) || q.CommittedAt.IsZero() != (q.Committed < 0) || q.Location != strings.TrimSuffix(f.location.URL, "/") {
				t.Errorf("times or location are wrong in %+v", q)
			}
		}
		step(files{"metadata": metadata, "sources/0/0": began(at("t", 5))}, "q t/0=5", "spark first NotStarted -1/-1")
		step(files{"offsets/0": v1(at("t", 8))}, "q t/0=5>8", "spark first InFlight -1/0")
		step(files{"commits/0": commit}, "q t/0=8", "spark first Committed 0/0")
		step(files{"offsets/1": v1(at("t", 9))}, "q t/0=8>9", "spark first InFlight 0/1")
		// Real-time mode deletes an uncommitted plan when it restarts.
		f.remove("offsets/1")
		step(nil, "q t/0=8", "spark first Committed 0/0")
		// A wipe reuses the batch number, here with a file of the same size.
		step(files{"metadata": `{"id":"other"}`, "offsets/0": v1(at("t", 2))}, "q t/0=2", "spark other Committed 0/0")
	})
}

func TestCommitWithoutAPlanIsAFaultOnlyIfItLasts(t *testing.T) {
	inEachStore(t, func(t *testing.T, f *fixture) {
		s := f.put(committed("", 0, 1), files{"commits/2": commit}).source(t)
		expect(t, s, "q t/0=10")
		expectMessage(t, expect(t, s, "q !invalid")[0].Err, "commits/2 has no file in offsets/")
		f.put(committed("", 2, 2))
		expect(t, s, "q t/0=20")
	})
}

func TestFilePurgedBetweenListAndGetIsFollowed(t *testing.T) {
	for status, code := range map[int]string{http.StatusNotFound: "NoSuchKey", http.StatusForbidden: "AccessDenied"} {
		t.Run(code, func(t *testing.T) {
			f := s3Fixture(t).put(committed("", 1, 1))
			purge := sync.OnceFunc(func() { f.put(committed("", 2, 2)).remove("offsets/1") })
			f.refuse(func(r *http.Request) bool {
				if !strings.HasSuffix(r.URL.Path, "offsets/1") {
					return false
				}
				purge()
				return true
			}, status, code)
			expect(t, f.source(t), "q t/0=20")
		})
	}
}

func TestCheckpointThatAlwaysOutrunsTheReaderEndsTheRead(t *testing.T) {
	f := s3Fixture(t).put(committed("", 0, 0))
	var batches atomic.Int64
	f.on(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "offsets/") {
			return false
		}
		n := int(batches.Add(1))
		f.put(committed("", n, n))
		s3Error(w, http.StatusNotFound, "NoSuchKey")
		return true
	})
	expect(t, f.source(t), "q !not_found")
	if batches.Load() != sparkcheckpoint.MaxListings {
		t.Errorf("tried %d times, want %d", batches.Load(), sparkcheckpoint.MaxListings)
	}
}
