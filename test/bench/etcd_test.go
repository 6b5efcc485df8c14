package bench

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
)

// etcd is the URL of an API server's storage. Objects written there keep their
// ages and UIDs, and load many times faster than through the API.
type etcd string

type keyValue struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
}

func (e etcd) Apply(tb testing.TB, objects ...string) {
	tb.Helper()
	var puts []map[string]keyValue
	for _, object := range objects {
		puts = append(puts, map[string]keyValue{"requestPut": {storageKey(identify(tb, object)), []byte(object)}})
	}
	e.post(tb, "txn", map[string]any{"success": puts})
}

func (e etcd) Delete(tb testing.TB, objects ...string) {
	tb.Helper()
	for _, object := range objects {
		e.post(tb, "deleterange", keyValue{Key: storageKey(identify(tb, object))})
	}
}

func storageKey(id identity) []byte {
	prefix := id.resource()
	if group := path.Dir(id.APIVersion); id.Kind == "Node" {
		prefix = "minions"
	} else if strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") {
		prefix = path.Join(group, prefix) // a custom resource
	}
	return []byte(path.Join("/registry", prefix, id.Metadata.Namespace, id.Metadata.Name))
}

func (e etcd) post(tb testing.TB, method string, message any) {
	tb.Helper()
	body, err := json.Marshal(message)
	if err != nil {
		tb.Fatal(err)
	}
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodPost, string(e)+"/v3/kv/"+method, bytes.NewReader(body))
	if err != nil {
		tb.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		tb.Fatal(err)
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		tb.Fatalf("etcd: %s: %s", response.Status, answer)
	}
}
