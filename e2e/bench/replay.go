//go:build e2e

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"lag_exporter/e2e/rig"
)

const storeRoundTrip = 20 * time.Millisecond

var (
	jobPattern = regexp.MustCompile(`job-[0-9]{5}`)
	// pageToken may name a job, though its listing is of them all.
	pageToken = regexp.MustCompile(`(marker|pageToken|continuation-token)=[^&]*`)
)

func jobName(job int) string { return fmt.Sprintf("job-%05d", job) }

// modelOf returns the job that a replay shows in place of another: job 0 changes, and job 1 does not.
func modelOf(job int) int { return min(job%changeEvery, 1) }

// replay stands before an emulator, and gives its answers about two checkpoints
// for all, after a cloud's delay. An emulator that held them all would take minutes
// to fill, and most of each scrape to answer.
type replay struct {
	url, server string
	get         func(url string) ([]byte, error)

	mu      sync.Mutex
	answers map[string]func() ([]byte, error) // by path and query
}

// startReplay passes each of the server's answers through edit, unless that is nil.
func startReplay(t *testing.T, server string, edit func([]byte) []byte) *replay {
	r := &replay{server: server, answers: map[string]func() ([]byte, error){}}
	r.get = func(url string) ([]byte, error) {
		body, err := rig.Get(t, url)
		if edit != nil {
			return edit([]byte(body)), err
		}
		return []byte(body), err
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		delay := time.After(storeRoundTrip)
		body, err := r.answer(request.RequestURI)
		<-delay
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
	}))
	t.Cleanup(front.Close)
	r.url = front.URL
	return r
}

func (r *replay) answer(uri string) ([]byte, error) {
	r.mu.Lock()
	if r.answers[uri] == nil {
		r.answers[uri] = sync.OnceValues(func() ([]byte, error) {
			name, model := jobIn(uri)
			if name == model {
				return r.get(r.server + uri)
			}
			body, err := r.answer(strings.ReplaceAll(uri, name, model))
			return bytes.ReplaceAll(body, []byte(model), []byte(name)), err
		})
	}
	answer := r.answers[uri]
	r.mu.Unlock()
	return answer()
}

// jobIn returns the name of the job that a request is about, and of its model.
func jobIn(uri string) (name, model string) {
	name = jobPattern.FindString(pageToken.ReplaceAllString(uri, ""))
	job, err := strconv.Atoi(strings.TrimPrefix(name, "job-"))
	if err != nil {
		return "", ""
	}
	return name, jobName(modelOf(job))
}

// refresh asks the server again about the checkpoints that change, so that a
// scrape waits for it only to download their new files.
func (r *replay) refresh() {
	r.mu.Lock()
	var stale []string
	maps.DeleteFunc(r.answers, func(uri string, _ func() ([]byte, error)) bool {
		_, model := jobIn(uri)
		if model == jobName(0) {
			stale = append(stale, uri)
		}
		return model == jobName(0)
	})
	r.mu.Unlock()
	for _, uri := range stale {
		_, _ = r.answer(uri) // An error is kept for the exporter.
	}
}

// keepAskedFields cuts a listing down as Cloud Storage does. Its emulator sends every field.
func keepAskedFields(body []byte) []byte {
	var listing struct {
		Kind          string   `json:"kind"`
		NextPageToken string   `json:"nextPageToken,omitempty"`
		Prefixes      []string `json:"prefixes,omitempty"`
		Items         []struct {
			Name        string `json:"name"`
			Size        string `json:"size"`
			TimeCreated string `json:"timeCreated"`
			Generation  string `json:"generation"`
		} `json:"items,omitempty"`
	}
	if json.Unmarshal(body, &listing) != nil || listing.Kind == "" {
		return body // a file
	}
	body, _ = json.Marshal(listing)
	return body
}
