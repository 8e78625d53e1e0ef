package sparkcheckpoint_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lag_exporter/sparkcheckpoint/stores"
)

func queriesIn(dirs ...string) files {
	var all []files
	for _, dir := range dirs {
		all = append(all, committed(dir+"/", 1, 1))
	}
	return join(all...)
}

func TestDiscovery(t *testing.T) {
	for _, test := range []struct {
		name  string
		files files
		want  []string
	}{
		{"at any depth", queriesIn("a", "b/c/d", "e/_checkpoint"), []string{"a", "b/c/d", "e/_checkpoint"}},
		{"any name", queriesIn("a b+c%2F", "x&<y>'\"", "é"), []string{"a b+c%2F", "x&<y>'\"", "é"}},
		{"named like a checkpoint's parts", queriesIn("data", "metadata", "offsets", "sources", "state"), []string{"data", "metadata", "offsets", "sources", "state"}},
		{"named like partitions", queriesIn("job=a", "job=b"), []string{"job=a", "job=b"}},
		{"beside each one's output", join(queriesIn("job=a/chk", "job=b/chk"), files{"job=a/part-0": "", "job=b/part-0": ""}), []string{"job=a/chk", "job=b/chk"}},
		{"beside a stray data file", join(queriesIn("a"), files{"x.parquet": ""}), []string{"a"}},
		{"not inside a checkpoint", join(queriesIn("a"), files{"a/sources/0/offsets/0": "x"}), []string{"a"}},
		{"not a sink's log or a scratch folder", join(queriesIn("a", "__tmp_path_dir"), files{"out/_spark_metadata/0": "v1"}), []string{"a"}},
		{"numbered queries are all live", queriesIn("checkpoints/tenant/1", "checkpoints/tenant/2"), []string{"checkpoints/tenant/1", "checkpoints/tenant/2"}},
		{"live generation only", join(committed("_checkpoints/db/t/flow/9/", 5, 5), queriesIn("_checkpoints/db/t/flow/10")), []string{"_checkpoints/db/t/flow"}},
		{"live generation in a table", join(committed("_dlt_metadata/checkpoints/f/0/", 5, 5), queriesIn("_dlt_metadata/checkpoints/f/1")), []string{"_dlt_metadata/checkpoints/f"}},
		{"numbered table is no generation", queriesIn("_checkpoints/c/db/1/f/0", "_checkpoints/c/db/2/f/0"), []string{"_checkpoints/c/db/1/f", "_checkpoints/c/db/2/f"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			inEachStore(t, func(t *testing.T, f *fixture) {
				expect(t, f.put(test.files).source(t), "q/"+strings.Join(test.want, " t/0=10; q/")+" t/0=10")
			})
		})
	}
}

func TestStarStandsForAnyPartOfOneName(t *testing.T) {
	all := queriesIn("jobs/a/chk", "jobs/b/chk/q", "jobs/b/old", "jobs/c/d/chk", "jobs/[x]?/chk")
	for pattern, want := range map[string]string{
		"jobs/*/chk":   "q/[x]?/chk t/0=10; q/a/chk t/0=10; q/b/chk/q t/0=10",
		"j*s/*/*/chk/": "q/jobs/c/d/chk t/0=10",
		"jobs/b/o*":    "q/old t/0=10",
		"jobs/[x]*":    "q/[x]?/chk t/0=10",
		"jobs/*/none":  "q !not_found",
	} {
		inEachStore(t, func(t *testing.T, f *fixture) {
			f.put(all).location.URL += "/" + pattern
			expect(t, f.source(t), want)
		})
	}
}

func TestStarListsOnlyWhatMatches(t *testing.T) {
	f := s3Fixture(t).put(queriesIn("a/chk", "b/chk"), numbered("a/logs/%d/file", 50))
	f.location = stores.Location{URL: "s3a://bucket/top/*/chk", S3: f.location.S3}
	s := f.source(t)
	f.expectCost(t, s, 1+2+2, 4)
	expect(t, s, "s3a://bucket/top/a/chk t/0=10; s3a://bucket/top/b/chk t/0=10")
}

func TestSearchLeavesStateAndTableDataAlone(t *testing.T) {
	for name, data := range map[string]files{
		"state":      numbered("t/_checkpoint/state/0/%d/1.delta", 50),
		"delta":      join(numbered("t/%02x/part-0.parquet", 50), files{"t/_delta_log/0.json": ""}),
		"iceberg":    join(numbered("t/data/%d/0.parquet", 50), files{"t/metadata/v1.metadata.json": ""}),
		"partitions": numbered("t/day=%d/hour=0/part-00000.json", 50),
	} {
		t.Run(name, func(t *testing.T) {
			f := s3Fixture(t).put(data, queriesIn("t/_checkpoint"))
			expect(t, f.source(t), "q/t/_checkpoint t/0=10")
			if n := f.lists.Load(); n > 6 {
				t.Errorf("took %d lists, want at most 6", n)
			}
		})
	}
}

func TestLocationWithoutACheckpointNamesTheFix(t *testing.T) {
	inEachStore(t, func(t *testing.T, f *fixture) {
		expectMessage(t, expect(t, f.put(files{"notes.txt": ""}).source(t), "q !not_found")[0].Err, "holds no Spark checkpoint")
		f.put(committed("", 1, 1)).location.URL += "/offsets"
		expectMessage(t, expect(t, f.source(t), "q !not_found")[0].Err, "leave out /offsets")
	})
}

func TestDeniedFolderCostsOnlyItself(t *testing.T) {
	f := s3Fixture(t).put(queriesIn("a", "b"))
	f.refuse(inFolder("a/"), http.StatusForbidden, "AccessDenied")
	expectMessage(t, expect(t, f.source(t), "q/b t/0=10; q !denied")[1].Err, "s3://bucket/top/a/")
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	f, elsewhere := folderFixture(t).put(queriesIn("a/q")), folderFixture(t).put(committed("", 2, 2))
	for link, target := range map[string]string{"a/up": "..", "b": elsewhere.location.URL, "dangling": "nowhere", "self": "self"} {
		must(t, os.Symlink(target, filepath.Join(f.location.URL, link)))
	}
	expect(t, f.source(t), "q/a/q t/0=10; q/b t/0=20")
}
