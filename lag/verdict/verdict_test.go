package verdict_test

import (
	"testing"
	"time"

	"lag_exporter/lag"
)

// scenarios give every change of the verdict, to the step, so each constant is held
// from both sides. The window is the default of 5 minutes.
var scenarios = []struct {
	name string
	play func(*sim)
	want string
}{
	// What pages.
	{"dead", func(s *sim) { s.settle(); s.away(10 * m); s.run(m) }, "5m10s STOP page, 10m10s OK none"},
	{"stuck in one partition", func(s *sim) { s.settle(); s.partitions[1].read = 0; s.run(10 * m) }, "5m10s STALL page"},
	{"half speed", func(s *sim) { s.settle(); s.reads(50); s.run(20 * m) }, "10m10s ERR page"},
	{"a slow drift is never learned", func(s *sim) { s.settle(); s.reads(99); s.run(3 * day) }, "8h20m10s ERR page"},
	{"nor is a drift that grows by a tenth in a day", func(s *sim) { s.settle(); s.pause(2 * h); s.reads(99); s.run(3 * day) }, "5m10s STALL page, 2h0m10s ERR page"},
	{"such a drift leaves the limit as it was", func(s *sim) {
		s.settle()
		s.pause(2 * h)
		s.reads(99)
		s.run(2 * day)
		s.reads(ample)
		s.settle()
		s.pause(10 * m)
	}, "5m10s STALL page"},
	{"a stop is never learned", func(s *sim) { s.settle(); s.pause(10 * day) }, "5m10s STALL page"},
	{"a plateau is learned in a day", func(s *sim) { s.settle(); s.pause(20 * m); s.reads(100); s.run(2 * day) }, "5m10s STALL page, 20m10s ERR page, 24h30m0s OK none"},
	{"a hot partition is no burst", func(s *sim) { s.settle(); s.reads(200); s.partitions[0].written = 800; s.run(20 * m) }, "6m50s ERR page"},
	{"behind an open transaction", func(s *sim) { s.settle(); s.partitions[0].read, s.partitions[0].open = 0, true; s.run(10 * m) }, "5m10s WARN page"},
	{"a member with a backlog rests its other partition", func(s *sim) {
		s.settle()
		s.partitions[0].read, s.partitions[1].read = 50, 0
		s.run(20 * m)
	}, "5m10s ERR page"},
	{"a slow reader that commits every two minutes is not stopped", func(s *sim) {
		s.settle()
		for range 10 {
			s.pause(170 * time.Second)
			s.reads(900)
			s.run(step)
		}
	}, "8m10s ERR page"},
	{"a reader that is a tenth too slow, and commits every minute", func(s *sim) {
		s.settle()
		s.run(40 * time.Second)
		for range 70 {
			s.reads(6 * 90)
			s.run(step)
			s.pause(m - step)
		}
	}, "43m40s ERR page"},

	// Showing a rhythm.
	{"a stream that dies within its first window", func(s *sim) { s.run(5 * m); s.mark(); s.away(20 * m) }, "5m10s WARN ticket, 15m10s STOP ticket"},
	{"a stream that dies after it", func(s *sim) { s.run(5*m + 2*step); s.mark(); s.away(20 * m) }, "5m10s STOP page"},
	{"a reader a minute behind is a stream", func(s *sim) { s.keepBack = 550; s.run(10 * m); s.mark(); s.away(6 * m) }, "4m10s STOP page"},
	{"a reader further behind is not", func(s *sim) { s.keepBack = 700; s.run(10 * m); s.mark(); s.away(6 * m) }, "4m0s WARN ticket"},
	{"a reader without members, just before its probation ends", func(s *sim) { s.members = false; s.run(10 * m); s.mark(); s.pause(14 * m) }, "5m10s WARN ticket"},
	{"a reader without members, after it", func(s *sim) { s.members = false; s.run(25*m + step); s.mark(); s.pause(6 * m) }, "5m10s STOP page"},
	{"a reader without members that stops just before", func(s *sim) { s.members = false; s.run(18 * m); s.mark(); s.pause(20 * m) }, "5m10s WARN ticket, 7m10s OK none, 10m10s STOP page"},
	{"an hourly job is a ticket until it has shown its rhythm", func(s *sim) { s.cycles(4, h); s.pause(2 * h) }, "10s UNKNOWN none?, 5m20s WARN ticket?, 15m20s STALL ticket?, 1h0m0s OK none, 1h5m10s WARN ticket, 2h0m0s OK none, 2h5m10s WARN ticket, 3h0m0s OK none, 5h23m50s STALL page"},
	{"a job that ran in two windows has shown none", func(s *sim) {
		s.members = false
		s.run(8 * m)
		s.writes(0)
		s.run(h)
		s.mark()
		s.writes(100)
		s.pause(10 * m)
	}, "5m10s WARN ticket"},
	{"an outage at the start does not become usual", func(s *sim) { s.pause(h); s.run(h + m); s.mark(); s.pause(10 * m) }, "5m10s STALL page"},
	{"it must be fresh for as long as that outage", func(s *sim) { s.pause(h); s.run(50 * m); s.mark(); s.pause(10 * m) }, "5m10s WARN ticket"},
	{"late when first seen", func(s *sim) { s.behind(1e4, h); s.away(20 * m); s.run(m) }, "10s WARN ticket?, 15m20s STOP ticket?, 20m10s OK none"},
	{"undated when first seen", func(s *sim) { s.behind(1e4, 0); s.pause(6 * m) }, "10s UNKNOWN none?, 5m20s WARN ticket?"},
	{"quits far from the end of its first read", func(s *sim) { s.behind(1e8, 3*h); s.reads(1000); s.run(25 * m); s.mark(); s.away(10 * m) }, "5m10s STOP page"},
	{"quits after a short read", func(s *sim) { s.behind(1e8, 3*h); s.reads(1000); s.run(15 * m); s.mark(); s.away(10 * m) }, ""},
	{"quits near the end", func(s *sim) { s.behind(1e8, 90*m); s.reads(1000); s.run(25 * m); s.mark(); s.away(10 * m) }, ""},
	{"quits after it fell behind from the start", func(s *sim) { s.reads(10); s.run(3 * h); s.mark(); s.away(10 * m) }, ""},
	{"a leap at twelve times its best speed", func(s *sim) {
		s.settle()
		s.pause(7 * m)
		s.reads(300)
		s.run(3 * step)
		s.reads(100)
		s.run(5 * m)
		s.reads(ample)
		s.run(m)
	}, "5m10s STALL page, 7m10s ERR page, 12m40s OK ticket"},
	{"one at four times", func(s *sim) {
		s.settle()
		s.pause(7 * m)
		s.reads(850)
		s.run(step)
		s.reads(100)
		s.run(5 * m)
		s.reads(ample)
		s.run(m)
	}, "5m10s STALL page, 7m10s ERR page, 12m20s OK none"},
	{"a page stands when few records are left and the rest have expired", func(s *sim) {
		s.settings.AllowedLag = 500
		s.settle()
		s.pause(10 * m)
		s.writes(0)
		s.partitions[0].start, s.partitions[1].start = s.partitions[0].end-100, s.partitions[1].end-100
		s.pause(20 * m)
	}, "5m10s WARN none, 6m0s STALL page"},
	{"or when all have", func(s *sim) {
		s.settle()
		s.pause(10 * m)
		s.writes(0)
		s.partitions[0].start, s.partitions[1].start = s.partitions[0].end, s.partitions[1].end
		s.pause(20 * m)
		s.run(m)
	}, "5m10s STALL page, 30m10s OK ticket"},
	{"all that waited has expired", func(s *sim) {
		s.settle()
		s.pause(m)
		s.writes(0)
		s.partitions[0].start, s.partitions[1].start = s.partitions[0].end, s.partitions[1].end
		s.pause(10 * m)
	}, "1m20s WARN ticket"},

	// Learning.
	{"one outage teaches nothing", func(s *sim) { s.settle(); s.cycles(1, h); s.settle(); s.pause(10 * m) }, "5m10s STALL page"},
	{"a repeated wait does", func(s *sim) { s.settle(); s.cycles(2, h); s.settle(); s.pause(2 * h) }, "1h23m50s STALL page"},
	{"waits within a factor of two repeat the shorter", func(s *sim) { s.settle(); s.cycles(1, h); s.cycles(1, 31*m); s.settle(); s.pause(h) }, "43m10s STALL page"},
	{"an outage that eases by a third is still one", func(s *sim) {
		s.settle()
		s.pause(30 * m)
		s.reads(6100)
		s.run(step)
		s.pause(10 * m)
		s.settle()
		s.pause(10 * m)
	}, "5m10s STALL page"},
	{"unlike outages do not", func(s *sim) { s.settle(); s.cycles(1, h); s.cycles(1, 29*m); s.settle(); s.pause(10 * m) }, "5m10s STALL page"},
	{"an earlier outage does not hide a rhythm", func(s *sim) { s.settle(); s.cycles(1, 6*h); s.cycles(2, 20*m); s.settle(); s.pause(h) }, "27m50s STALL page"},
	{"a weekly wait is learned", func(s *sim) {
		s.settle()
		s.cycles(1, h)
		s.run(7 * day)
		s.cycles(1, h)
		s.settle()
		s.pause(h)
	}, ""},
	{"waits that are further apart are not", func(s *sim) {
		s.settle()
		s.cycles(1, h)
		s.run(8*day + h)
		s.cycles(1, h)
		s.settle()
		s.pause(h)
	}, "5m10s STALL page"},
	{"a rhythm that has ended is forgotten", func(s *sim) { s.settle(); s.cycles(2, h); s.run(16 * day); s.mark(); s.pause(10 * m) }, "5m10s STALL page"},
	{"a reader with long waits is paged when its members go", func(s *sim) { s.settle(); s.cycles(2, h); s.settle(); s.away(10 * m) }, "5m10s STOP page"},
	{"unless they usually do", func(s *sim) {
		s.settle()
		for range 2 {
			s.pause(50 * m)
			s.away(10 * m)
			s.run(step)
		}
		s.settle()
		s.away(h)
	}, "40m10s STOP page"},

	// Excuses.
	{"a burst is a ticket, until it has lasted too long", func(s *sim) { s.settle(); s.reads(100); s.writes(200); s.run(2 * h) }, "10m10s ERR ticket, 1h20m0s ERR page"},
	{"a smaller rise is no burst", func(s *sim) { s.settle(); s.reads(70); s.writes(140); s.run(20 * m) }, "10m10s ERR page"},
	{"an uneven burst is still a burst", func(s *sim) { s.settle(); s.reads(200); s.writes(400); s.partitions[0].written = 800; s.run(20 * m) }, "6m50s ERR ticket"},
	{"a Spark batch in flight works through a burst", func(s *sim) { s.query = &lag.Query{Planned: 1}; s.settle(); s.writes(400); s.pause(20 * m) }, "5m10s ERR ticket"},
	{"a burst does not excuse a reader that has slowed", func(s *sim) { s.settle(); s.reads(40); s.writes(200); s.run(20 * m) }, "6m20s ERR page"},
	{"a backlog that drains in under six hours", func(s *sim) { s.settle(); s.load(1e5); s.reads(150); s.run(h) }, "5m10s ERR ticket"},
	{"one that drains by a commit every four minutes", func(s *sim) {
		s.settle()
		for i := range 40 {
			if s.writes(100); i < 7 {
				s.writes(300)
			}
			s.pause(4*m - step)
			s.reads(24 * 130)
			s.run(step)
		}
	}, "6m50s ERR ticket, 8m0s OK none, 8m30s ERR ticket"},
	{"one that takes longer", func(s *sim) { s.settle(); s.load(1e5); s.reads(130); s.run(2 * h) }, "5m10s ERR page"},
	{"no excuse near the end of retention", func(s *sim) { s.retention = 30 * m; s.settle(); s.load(1e5); s.reads(150); s.run(20 * m) }, "5m10s ERR ticket, 15m10s ERR page"},
	{"unless it will catch up in time", func(s *sim) { s.retention = 30 * m; s.settle(); s.load(1e5); s.reads(1000); s.run(20 * m) }, "5m10s ERR ticket, 17m40s WARN none, 18m0s OK none"},
	{"a short queue of jobs that moves", func(s *sim) { s.settle(); s.writes(0); s.load(50); s.jobs(10, 4*m) }, "5m10s WARN none, 20m10s WARN ticket"},
	{"a longer one", func(s *sim) { s.settle(); s.writes(0); s.load(55); s.jobs(2, 4*m) }, "5m10s ERR ticket"},
	{"a job that takes four times the usual wait", func(s *sim) { s.writes(0); s.queue(5, 10*m); s.mark(); s.load(1); s.pause(h) }, "13m50s WARN none, 39m20s STALL page"},
	{"a batch that fills slowly", func(s *sim) { s.members = false; s.cycles(60, m); s.mark(); s.writes(1); s.pause(h) }, "5m10s WARN none, 20m10s STOP page"},
	{"the same, later in a span of the rates", func(s *sim) { s.members = false; s.cycles(64, m); s.mark(); s.writes(1); s.pause(h) }, "5m10s WARN none, 20m10s STOP page"},
	{"a batch that has filled", func(s *sim) { s.members = false; s.cycles(60, m); s.mark(); s.writes(15); s.pause(h) }, "5m10s WARN none, 8m20s STOP page"},
	{"a reader of single records waits for no batch", func(s *sim) { s.settle(); s.writes(1); s.pause(10 * m) }, "5m10s WARN none, 5m20s STALL page"},
	{"nor does one whose producer keeps writing", func(s *sim) { s.keepBack = 6000; s.run(2 * h); s.mark(); s.pause(10 * m) }, "4m0s STALL page"},
	{"a long Spark batch", func(s *sim) { s.query = &lag.Query{Planned: 1}; s.cycles(5, 10*m); s.mark(); s.pause(h) }, "13m50s ERR ticket, 19m40s STALL page"},
	{"a Spark query that plans none", func(s *sim) { s.query = &lag.Query{}; s.cycles(5, 10*m); s.mark(); s.pause(h) }, "13m50s STOP page"},
	{"a query that records its progress only when records arrive", func(s *sim) {
		s.query = &lag.Query{AsyncProgress: true}
		s.cycles(60, m)
		s.mark()
		s.pause(m)
		s.writes(0)
		s.pause(h)
		s.writes(100)
		s.pause(10 * m)
	}, "5m10s WARN none, 1h1m10s WARN ticket, 1h5m10s STOP page"},
	{"commits its last record", func(s *sim) { s.keepBack = 1; s.behind(1, day); s.settle(); s.writes(0); s.run(10 * m) }, ""},
	{"one record in flight does not hide a late partition", func(s *sim) {
		s.keepBack, s.partitions[0].read = 1, 0
		s.behind(1e4, h)
		s.run(step * 2)
		s.partitions[1].written = 0
		s.run(4 * m)
	}, "10s WARN ticket?"},
	{"leaves one record unread", func(s *sim) { s.settle(); s.keepBack = 1; s.run(step); s.writes(0); s.run(10 * m) }, "5m10s WARN none, 5m20s STALL page"},

	// The end of a page.
	{"a page becomes a ticket once half is made up", func(s *sim) { s.settle(); s.pause(h); s.mark(); s.reads(200); s.run(2 * h) }, "10s ERR page, 30m0s ERR ticket, 55m0s OK none"},
	{"a short one lasts until the reader is fresh", func(s *sim) { s.settle(); s.pause(14 * m); s.mark(); s.reads(200); s.run(h) }, "10s ERR page, 13m0s OK none"},
	{"a wait that is only just normal must last", func(s *sim) {
		s.keepBack = 6000
		s.run(2 * h)
		s.pause(10 * m)
		s.mark()
		s.keepBack = 5000
		s.run(h)
	}, "10s ERR page, 10m0s OK none"},

	{"a query that catches up in ever shorter batches has one page", func(s *sim) {
		s.query = &lag.Query{Planned: 7, Committed: 7}
		s.settle()
		s.pause(2 * h)
		for takes := 40 * m; takes > m; takes /= 3 {
			s.pause(takes)
			s.keepBack = 100 * int64(takes/step)
			s.run(step)
		}
		s.keepBack = 0
		s.run(h)
	}, "5m10s STOP page, 2h40m10s ERR page, 2h45m10s STOP page, 2h53m40s ERR page, 2h59m50s OK none"},

	// Kafka is down.
	{"a job that misses its run in an outage gets time for the next", func(s *sim) {
		s.cycles(5, h)
		s.pause(55 * m)
		s.kafkaDown(10 * m)
		s.mark()
		s.pause(55 * m)
		s.run(step)
	}, "10s OK none, 18m50s WARN none, 23m50s WARN ticket, 55m10s OK none"},
	{"so does a scheduled query", func(s *sim) {
		s.query = &lag.Query{Planned: 7, Committed: 7}
		s.cycles(5, h)
		s.pause(55 * m)
		s.kafkaDown(10 * m)
		s.mark()
		s.pause(55 * m)
		s.run(step)
	}, "10s OK none, 18m50s WARN none, 23m50s WARN ticket, 55m10s OK none"},
	{"a dead job gets that time only once", func(s *sim) {
		s.cycles(5, h)
		s.pause(55 * m)
		s.kafkaDown(10 * m)
		s.mark()
		s.pause(30 * m)
		s.kafkaDown(10 * m)
		s.pause(h)
	}, "10s OK none, 18m50s WARN none, 23m50s WARN ticket, 30m10s UNKNOWN none?, 40m10s WARN ticket, 1h19m40s STALL page"},
	{"an outage between two runs gives no more time", func(s *sim) {
		s.cycles(5, h)
		s.pause(30 * m)
		s.kafkaDown(10 * m)
		s.mark()
		s.pause(h)
	}, "10s OK none, 43m50s WARN none, 48m50s WARN ticket, 51m30s STALL page"},
	{"nor does one where the user has set the limit", func(s *sim) {
		s.settings.Patience = 90 * m
		s.cycles(5, h)
		s.pause(55 * m)
		s.kafkaDown(10 * m)
		s.mark()
		s.pause(h)
	}, "10s OK none, 25m10s WARN none, 30m10s WARN ticket, 32m50s STALL page"},
	{"a page for members that have gone stands while the logs cannot be seen", func(s *sim) {
		s.cycles(5, h)
		s.mark()
		s.members = false
		s.reads(0)
		s.run(10 * m)
		s.partitions[0].unreachable, s.partitions[1].unreachable = true, true
		s.run(h)
		s.partitions[0].unreachable, s.partitions[1].unreachable = false, false
		s.run(10 * m)
	}, "5m10s STOP page"},
	{"a topic that cannot be seen is not silent", func(s *sim) {
		s.query = &lag.Query{Planned: 7, Committed: 7}
		s.settle()
		s.kafkaDown(2 * h)
		s.run(m)
	}, "10s UNKNOWN none, 2h0m10s OK none"},
	{"nor is one whose only busy partition cannot be seen", func(s *sim) {
		s.partitions[1].written = 0
		s.settle()
		s.partitions[0].unreachable = true
		s.run(h)
	}, "10s UNKNOWN none"},
	{"an outage does not make the usual traffic look like a burst", func(s *sim) {
		s.query = &lag.Query{Planned: 7, Committed: 7}
		s.settle()
		s.kafkaDown(3 * h)
		s.run(m)
		s.mark()
		s.reads(50)
		s.run(20 * m)
	}, "10m10s ERR page"},
	{"a burst is no hot partition just because the other cannot be seen", func(s *sim) {
		s.partitions[1].unreachable = true
		s.settle()
		s.reads(200)
		s.writes(800)
		s.run(20 * m)
	}, "6m50s ERR ticket"},

	// Tickets.
	{"a silent producer, for a day", func(s *sim) { s.settle(); s.writes(0); s.run(2 * day) }, "15m10s OK ticket, 24h0m0s OK none"},
	{"one that is often silent", func(s *sim) { s.queue(5, 10*m); s.mark(); s.writes(0); s.run(2 * h) }, "1h28m40s OK ticket"},
	{"a slow reader skips its backlog", func(s *sim) {
		s.settle()
		s.reads(50)
		s.run(h)
		s.mark()
		s.reads(ample)
		s.run(h)
	}, "10s OK ticket, 30m10s OK none"},
	{"the offsets of a stopped group are reset", func(s *sim) {
		s.settle()
		s.away(h)
		s.mark()
		s.members = false
		s.run(step)
		s.members = true
		s.run(h)
	}, "10s OK ticket, 30m10s OK none"},
	{"a reader that resumes quickly has not skipped", func(s *sim) { s.settle(); s.away(h); s.mark(); s.run(h) }, "10s OK none"},
	{"nor has one that commits a little first", func(s *sim) {
		s.settle()
		s.pause(h)
		s.reads(50)
		s.run(4 * m)
		s.mark()
		s.reads(ample)
		s.run(h)
	}, "10s OK none"},
	{"nor one whose stuck partition is freed while the other moves", func(s *sim) {
		s.settle()
		s.partitions[1].read = 0
		s.run(2 * h)
		s.mark()
		s.reads(ample)
		s.run(h)
	}, "10s OK none"},
	{"nor one that holds its records back, and is freed", func(s *sim) {
		s.keepBack = 6000
		s.run(3 * h)
		s.partitions[1].read = 0
		s.run(3 * h)
		s.mark()
		s.reads(ample)
		s.run(h)
	}, "10s ERR page, 10m0s OK none"},
	{"a slow query that catches up in one batch has read it all", func(s *sim) { s.slowQuery(); s.run(h) }, "10s OK none"},
	{"a slow query that begins anew at the log end has skipped", func(s *sim) {
		s.slowQuery()
		s.query = &lag.Query{Committed: lag.Unknown}
		s.run(h)
	}, "10s OK ticket, 30m10s OK none"},
	{"rewound", func(s *sim) { s.settle(); s.behind(2000, 0); s.reads(110); s.run(10 * m) }, "10s UNKNOWN none, 1m10s REWIND ticket, 3m10s OK none"},
	{"rewound, and still behind after a window", func(s *sim) { s.settle(); s.behind(2000, 0); s.reads(20); s.run(6 * m) }, "10s UNKNOWN none, 1m10s REWIND ticket, 5m10s ERR page"},
	{"beyond the log end", func(s *sim) { s.settle(); s.behind(-1e6, 0); s.pause(10 * m) }, "1m10s REWIND ticket"},
	{"records expire", func(s *sim) {
		s.settle()
		s.reads(0)
		s.run(m)
		s.partitions[0].start = s.partitions[0].end
		s.run(10 * m)
	}, "1m20s WARN ticket, 5m10s STALL page"},
	{"an owner never commits", func(s *sim) { s.partitions[1].uncommitted = true; s.run(10 * m) }, "10s UNKNOWN none, 5m20s WARN ticket"},
	{"a partition that nobody takes", func(s *sim) {
		s.settle()
		s.partitions = append(s.partitions, partition{end: 10, uncommitted: true, unowned: true})
		s.run(10 * m)
	}, "10s UNKNOWN none, 5m20s WARN ticket"},
	{"an owner that has had no reason to commit", func(s *sim) { s.partitions[1] = partition{end: 10, uncommitted: true}; s.run(h) }, "10s UNKNOWN none"},

	// Settings.
	{"patience declares the limit", func(s *sim) { s.settings.Patience = 20 * m; s.run(step); s.mark(); s.away(h) }, "20m10s STOP page"},
	{"but pages for nobody who was never on time", func(s *sim) { s.settings.Patience = 20 * m; s.behind(1e4, h); s.away(h) }, "10s WARN ticket?, 20m20s STOP ticket?"},
	{"an allowed lag", func(s *sim) { s.settings.AllowedLag = 6000; s.settle(); s.pause(20 * m) }, "10m10s WARN none, 15m10s STALL page"},
	{"a partition that is ignored", func(s *sim) {
		s.settings.IgnoreUnowned = true
		s.settle()
		s.partitions[1].unowned, s.partitions[1].read = true, 0
		s.run(h)
	}, ""},
	{"one that is not", func(s *sim) { s.settle(); s.partitions[1].unowned, s.partitions[1].read = true, 0; s.run(h) }, "5m10s STOP page"},
	{"at most a ticket", func(s *sim) {
		s.settings.MaxUrgency = new(lag.Ticket)
		s.behind(1e4, h)
		s.pause(m)
		s.settle()
		s.away(10 * m)
	}, "5m10s STOP ticket"},
	{"a console consumer", func(s *sim) { s.id = "console-consumer-123"; s.settle(); s.away(10 * m) }, "5m10s STOP none"},
	{"Spark's own group", func(s *sim) { s.id, s.partitions[0].uncommitted = "spark-kafka-source-1-driver-0", true; s.run(h) }, "10s UNKNOWN none, 5m20s WARN none"},
	{"a shorter window", func(s *sim) { s.settings.Window = m; s.settle(); s.away(10 * m) }, "1m10s STOP page"},

	// While Kafka is unwell, and through restarts.
	{"a page stands while its partition cannot be seen", func(s *sim) {
		s.settle()
		s.partitions[1].read = 0
		s.run(6 * m)
		s.partitions[1].unreachable, s.partitions[1].read = true, ample
		s.run(h)
		s.partitions[1].unreachable = false
		s.run(m)
	}, "5m10s STALL page, 1h6m10s OK none"},
	{"the other partitions are still judged", func(s *sim) { s.settle(); s.partitions[1].unreachable = true; s.run(m); s.away(10 * m) }, "10s UNKNOWN none, 6m10s STOP page"},
	{"a time without positions is no wait", func(s *sim) {
		s.settle()
		s.unreadable = true
		s.pause(h)
		s.unreadable = false
		s.pause(10 * m)
	}, "10s UNKNOWN none?, 1h0m10s WARN none, 1h2m50s STALL page"},
	{"a short restart delays nothing", func(s *sim) {
		s.settle()
		s.pause(2 * m)
		s.reads(0)
		s.restart()
		s.unwatched(2 * m)
		s.pause(5 * m)
	}, "4m10s UNKNOWN none, 5m20s STALL page"},
	{"a page stands through a restart", func(s *sim) {
		s.settle()
		s.away(h)
		s.mark()
		s.restart()
		s.away(h)
		s.run(m)
	}, "1h0m10s OK none"},
	{"and is not ended without the state", func(s *sim) {
		s.settle()
		s.away(h)
		s.mark()
		s.restartWithoutState()
		s.away(h)
		s.run(m)
	}, "10s UNKNOWN none?, 5m20s WARN ticket?, 15m20s STOP ticket?, 1h0m10s OK none"},
	{"a slow reader's page stands while its records have no date", func(s *sim) {
		s.settle()
		s.reads(50)
		s.run(h)
		s.mark()
		s.restart()
		s.run(h)
	}, ""},
	{"hours away teach nothing", func(s *sim) {
		s.settle()
		for range 2 {
			s.reads(0)
			s.unwatched(3 * h)
			s.pause(step)
			s.run(m)
		}
		s.mark()
		s.pause(10 * m)
	}, "5m10s STALL page"},
	{"a backlog from an outage of the exporter is a ticket after a window", func(s *sim) {
		s.oldAge = h
		s.settle()
		s.cycles(2, h)
		s.reads(0)
		s.unwatched(3 * h)
		s.mark()
		s.pause(10 * m)
	}, "10s WARN none, 2m50s WARN ticket"},
	{"a long planned interval is watched time", func(s *sim) {
		s.settings.Interval, s.oldAge = 2*m, h
		s.settle()
		s.reads(0)
		s.unwatched(6*m - step)
		s.pause(step)
	}, "6m0s STALL page"},
}

// load writes so many offsets to each partition at once.
func (s *sim) load(n int64) {
	for i := range s.partitions {
		s.partitions[i].end += n
	}
}

// jobs reads one offset of each partition in each period.
func (s *sim) jobs(n int, period time.Duration) {
	for range n {
		s.pause(period - step)
		s.reads(1)
		s.run(step)
	}
}

// queue writes one offset to each partition, and reads it a period later.
func (s *sim) queue(n int, period time.Duration) {
	s.writes(0)
	s.run(step)
	for range n {
		s.load(1)
		s.cycles(1, period)
	}
}

func TestEachChangeOfTheVerdictComesOnTime(t *testing.T) {
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			t.Parallel()
			s := newSim(t)
			if sc.play(s); s.history() != sc.want {
				t.Errorf("\n got %q\nwant %q", s.history(), sc.want)
			}
		})
	}
}
