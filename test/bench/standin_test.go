package bench

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gputally/gputally/internal/testenv"
)

// standIn lists and watches objects as an API server does, in JSON only, for
// fleets that a real one would take too long to load.
type standIn struct {
	kubeconfig string

	mu      sync.Mutex
	logs    map[string][]event // by path; an event's position is its resource version
	current map[string]int     // path/namespace/name → position
}

type event struct {
	kind     string
	object   string
	replaced int // the position of the object's next event
}

func newStandIn(b *testing.B) *standIn {
	b.Helper()
	s := &standIn{logs: map[string][]event{}, current: map[string]int{}}
	server := httptest.NewServer(s)
	b.Cleanup(server.Close)
	s.kubeconfig = testenv.WriteFile(b, "kubeconfig", fmt.Sprintf(`{current-context: bench, kind: Config,
contexts: [{name: bench, context: {cluster: bench}}], clusters: [{name: bench, cluster: {server: %q}}]}`, server.URL))
	return s
}

func (s *standIn) Apply(tb testing.TB, objects ...string)  { s.record(tb, "MODIFIED", objects) }
func (s *standIn) Delete(tb testing.TB, objects ...string) { s.record(tb, "DELETED", objects) }

func (s *standIn) record(tb testing.TB, kind string, objects []string) {
	tb.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range objects {
		o := identify(tb, object)
		collection := path.Join("/apis", o.APIVersion, o.resource())
		if o.APIVersion == "v1" {
			collection = path.Join("/api/v1", o.resource())
		}
		log, key := s.logs[collection], path.Join(collection, o.Metadata.Namespace, o.Metadata.Name)
		if previous, found := s.current[key]; found {
			log[previous].replaced = len(log)
		}
		s.current[key] = len(log)
		object = strings.Replace(object, `"metadata":{`, fmt.Sprintf(`"metadata":{"resourceVersion":"%d",`, len(log)+1), 1)
		s.logs[collection] = append(log, event{kind, object, math.MaxInt})
	}
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case len(s.since(r.URL.Path, 0)) == 0:
		http.NotFound(w, r)
	case r.FormValue("watch") == "true":
		s.watch(w, r)
	default:
		fmt.Fprint(w, s.list(r))
	}
}

func (s *standIn) since(collection string, version int) []event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logs[collection][version:]
}

// list returns a page of the objects as they were when the first page was asked for.
func (s *standIn) list(r *http.Request) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.logs[r.URL.Path]
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	version, next := len(log), 0
	_, _ = fmt.Sscanf(r.FormValue("continue"), "%d/%d", &version, &next) // the first page has none
	var items []string
	for ; next < version && len(items) < limit; next++ {
		if e := log[next]; e.kind != "DELETED" && e.replaced >= version {
			items = append(items, e.object)
		}
	}
	token := ""
	if next < version {
		token = fmt.Sprintf("%d/%d", version, next)
	}
	return fmt.Sprintf(`{"kind":"List","metadata":{"resourceVersion":"%d","continue":%q},"items":[%s]}`, version, token, strings.Join(items, ","))
}

func (s *standIn) watch(w http.ResponseWriter, r *http.Request) {
	version, _ := strconv.Atoi(r.FormValue("resourceVersion"))
	seconds, _ := strconv.Atoi(r.FormValue("timeoutSeconds"))
	timeout := time.After(time.Duration(seconds) * time.Second)
	for {
		events := s.since(r.URL.Path, version)
		for i := range events {
			fmt.Fprintf(w, `{"type":%q,"object":%s}`+"\n", events[i].kind, events[i].object)
		}
		version += len(events)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
			return
		case <-timeout:
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
}
