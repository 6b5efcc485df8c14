package kube

import (
	"bytes"
	"compress/gzip"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	nodeJSON = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}}`
	podJSON  = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "ns", "name": "p"}, "spec": {"nodeName": "n1"}}`
	listJSON = "{\n\"apiVersion\": \"v1\",\n\"items\": [\n" + nodeJSON + ",\n" + podJSON + "\n],\n\"kind\": \"List\"\n}\n"
	nodeYAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: n1\n"
	podYAML  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  namespace: ns\nspec:\n  nodeName: n1\n"
	listYAML = `apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      note: |
        items:
        - no item
        ---
    name: n1
# a comment

- apiVersion: v1
  kind: Pod
  metadata: {name: p, namespace: ns}
  spec:
    containers:
    - name: c
    nodeName: n1
kind: List
`
)

func readTexts(t *testing.T, texts ...string) (*Store, error) {
	t.Helper()
	var paths []string
	for _, text := range texts {
		paths = append(paths, filepath.Join(t.TempDir(), "cluster"))
		if err := os.WriteFile(paths[len(paths)-1], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	store := newTestStore()
	return store, ReadFiles(store, paths, time.Unix(1000, 0))
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func fileForms() map[string][]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(listYAML, "\n", "\r\n"))
	const untyped = `"items": [{"metadata": {"name": "n1"}}, {}]`
	return map[string][]string{
		"a JSON list":              {listJSON},
		"a JSON stream":            {nodeJSON + "\n" + podJSON},
		"a JSON array":             {"[" + nodeJSON + "," + podJSON + "]"},
		"an array of lists":        {"[" + listJSON + "]"},
		"two files":                {podJSON, nodeYAML},
		"the last of two counts":   {strings.ReplaceAll(podJSON, "n1", "n2"), listJSON},
		"an empty list beside":     {listJSON, `{"kind": "List", "items": null}`, "apiVersion: v1\nitems: []\nkind: List\n"},
		"a list from the server":   {`{"kind": "NodeList", "apiVersion": "v1", ` + untyped + `}`, podJSON},
		"the same with sorted key": {`{"apiVersion": "v1", ` + untyped + `, "kind": "NodeList"}`, podJSON},
		"unknown and bad objects":  {listJSON + `{"apiVersion": "v1", "kind": "Secret"} [7, {"apiVersion": "v1", "kind": "Pod", "metadata": 7}]`},
		"a YAML list":              {listYAML},
		"indented items":           {"kind: List\nitems: # all\n  - " + nodeJSON + "\n  -\n    " + podJSON + "\n"},
		"a YAML sequence":          {"- " + nodeJSON + "\n- " + podJSON},
		"YAML documents":           {"%YAML 1.1\n---\n" + nodeYAML + "...\n--- # next\n" + podYAML + "---\n"},
		"appended YAML":            {nodeYAML + listYAML + podYAML},
		"flow style":               {"---\n{\n  apiVersion: \"v1\",\n  items: [" + nodeJSON + ", " + podJSON + "],\n  kind: \"List\",\n}\n"},
		"JSON documents":           {nodeJSON + "\n---\n" + podJSON},
		"YAML with anchors":        {"items:\n- {apiVersion: &v v1, kind: Node, metadata: {name: &n n1}}\n- {apiVersion: *v, kind: Pod, metadata: {name: p}, spec: {nodeName: *n}}\n"},
		"PowerShell":               {utf16},
		"a BOM":                    {"\ufeff" + listJSON},
		"gzip":                     {gzipped(listJSON)},
	}
}

func TestFileForms(t *testing.T) {
	for name, texts := range fileForms() {
		t.Run(name, func(t *testing.T) {
			store, err := readTexts(t, texts...)
			if err != nil {
				t.Fatal(err)
			}
			view := store.View()
			if nodes := view.Nodes(); len(nodes) != 1 || len(nodes[0].Pods) != 1 || len(view.Pods()) != 1 {
				t.Errorf("got %d nodes and %d pods, want one on one", len(nodes), len(view.Pods()))
			}
			equal(t, "read at", view.Sources()[0].LastSuccess, time.Unix(1000, 0))
		})
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"empty", " \n", "it is empty; save the cluster with `kubectl get"},
		{"a table", "NAME   STATUS\nn1     Ready\n", "this is a table, as kubectl prints without -o json; save"},
		{"kubectl describe", "Name:  n1\nRoles:  <none>\n", "it holds no Kubernetes objects; save"},
		{"a metrics page", "# HELP x\nx{a=\"b: c\"} 1\nx{a=\"b: d\"} 1\n", "it holds no Kubernetes objects"},
		{"other JSON", `{"a": 1}`, "it holds no Kubernetes objects"},
		{"no nodes", podJSON, "no nodes found; save"},
		{"only bad nodes", nodeYAML + "  creationTimestamp: yesterday\n", `no node can be read (node "n1": parsing time "yesterday"`},
		{"cut off", listJSON[:120], "it is cut off at line 5"},
		{"cut off between items", strings.Split(listJSON, "]")[0], "it is cut off at line 6"},
		{"cut-off gzip", gzipped(listJSON)[:60], "cluster: "},
		{"cut-off YAML", strings.TrimSuffix(listYAML, "kind: List\n"), "it is cut off"},
		{"bad JSON", strings.Replace(listJSON, `"spec": {`, "\n\n\"spec\" {", 1), "line 7: invalid character '{'"},
		{"bad YAML", strings.Replace(listYAML, "    nodeName", "\tnodeName", 1), "near line 2"},
		{"a huge object", `{"items": [{"a": "` + strings.Repeat("x", 2*maxObjectBytes), "larger than the limit of 16 MiB"},
		{"a huge YAML object", nodeYAML + strings.Repeat("# "+strings.Repeat("x", 1<<10)+"\n", 5<<10), "line 1: an object is larger than the limit of 4 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := readTexts(t, c.text)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Count(err.Error(), string(filepath.Separator)+"cluster") != 1 {
				t.Errorf("got %v, want the file's name once, and %q", err, c.want)
			}
		})
	}
}

func TestPartOfAClusterIsPointedOut(t *testing.T) {
	gpuPod := holder("p", "", "nvidia.com/gpu: 1")
	for want, view := range map[string]*View{
		"No pods were saved": viewOf(t, nodeYAML),
		"first=n1":           viewOf(t, gpuPod),
		"":                   viewOf(t, nodeYAML, gpuPod),
	} {
		var log bytes.Buffer
		warnOfGaps(view, slog.New(slog.NewTextHandler(&log, nil)))
		if !strings.Contains(log.String(), want) || (want == "") != (log.Len() == 0) {
			t.Errorf("logged %q, want %q", log.String(), want)
		}
	}
}
