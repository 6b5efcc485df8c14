package kube

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gputally/gputally/internal/textfile"
)

// Limits on a cluster file. The API server refuses objects above 3 MiB, which
// kubectl's indentation makes larger, and a cluster has up to 150,000 pods.
const (
	maxObjectBytes = 16 << 20
	maxFileBytes   = 16 << 30
	maxYAMLBytes   = 4 << 20   // of one object
	maxHeldBytes   = 256 << 20 // of items that wait for their kind, or that later ones refer to
)

// ReadFiles fills a store from what `kubectl get -o json` or `-o yaml` printed
// at the given time. Of an object that is given twice, the last one counts.
func ReadFiles(store *Store, paths []string, now time.Time) error {
	for _, path := range paths {
		if err := readFile(store, path); err != nil {
			return err
		}
	}
	if err := store.checkNodes(); err != nil {
		return fmt.Errorf("%s: %w; %s", displayNames(paths), err, saveAdvice)
	}
	store.MarkSyncedAt(now)
	warnOfGaps(store.View(), store.logger.With("files", displayNames(paths)))
	return nil
}

// checkNodes fails if the store has no node, and says why.
func (s *Store) checkNodes() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.byKind[Nodes.id()]
	switch {
	case len(t.rows()) > 0:
		return nil
	case len(t.flaws) > 0:
		first := slices.MinFunc(slices.Collect(maps.Keys(t.flaws)), key.compare)
		return fmt.Errorf("no node can be read (node %q: %s)", first.name, t.flaws[first])
	}
	return errors.New("no nodes found")
}

// warnOfGaps points out what suggests that only a part of the cluster was saved.
func warnOfGaps(view *View, logger *slog.Logger) {
	if len(view.Pods()) == 0 {
		logger.Warn("No pods were saved, so every GPU looks free")
	}
	for _, p := range view.Pods() {
		if p.Node != "" && !p.Finished() && p.Shape.AsksForGPUs() && find[*node](view, Nodes, key{name: p.Node}) == nil {
			logger.Warn("GPUs on nodes that were not saved are not counted", "first", p.Node)
			return
		}
	}
}

func readFile(store *Store, path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return fmt.Errorf("%s: %w", path, errFileTooLarge)
	}
	file, err := textfile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := &failureKeeper{Reader: file}
	switch err := readObjects(store, in); {
	case in.failure != nil:
		return in.failure
	case errors.Is(err, errNotObjects), errors.Is(err, errTable), errors.Is(err, errEmpty):
		return fmt.Errorf("%s: %w; %s", textfile.Name(path), err, saveAdvice)
	case err != nil:
		return fmt.Errorf("%s: %w", textfile.Name(path), err)
	}
	return nil
}

// failureKeeper tells a file that cannot be read from one that cannot be parsed.
type failureKeeper struct {
	io.Reader
	failure error
}

func (k *failureKeeper) Read(p []byte) (int, error) {
	n, err := k.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		k.failure = err
	}
	return n, err
}

func displayNames(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = textfile.Name(path)
	}
	return strings.Join(names, ", ")
}

const saveAdvice = "save the cluster with `kubectl get nodes,pods,namespaces,priorityclasses,jobs.batch,deployments,statefulsets --all-namespaces -o json`, " +
	"and add your scheduler's resources as docs/sources.md shows"

var (
	errEmpty          = errors.New("it is empty")
	errTable          = errors.New("this is a table, as kubectl prints without -o json")
	errNotObjects     = errors.New("it holds no Kubernetes objects")
	errObjectTooLarge = fmt.Errorf("an object is larger than the limit of %d MiB", maxObjectBytes>>20)
	errFileTooLarge   = fmt.Errorf("it is larger than the limit of %d GiB", maxFileBytes>>30)
)

// loader puts the objects of one file into a store.
type loader struct {
	store *Store
	found bool // something with a kind, if only an empty list
}

func readObjects(store *Store, file io.Reader) error {
	in := bufio.NewReaderSize(&limitedReader{file, maxFileBytes, errFileTooLarge}, 64<<10)
	start, err := in.Peek(4 << 10)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	l := &loader{store: store}
	switch start = bytes.TrimSpace(start); {
	case len(start) == 0 && err != nil:
		return errEmpty
	case isTable(start):
		return errTable
	case isJSON(start):
		err = l.readJSON(in)
	default:
		err = l.readYAML(in, 1)
	}
	if err == nil && !l.found {
		return errNotObjects
	}
	return err
}

func isTable(start []byte) bool {
	return bytes.HasPrefix(start, []byte("NAME ")) || bytes.HasPrefix(start, []byte("NAMESPACE "))
}

// isJSON tells JSON from YAML in flow style, such as `kubectl get -o kyaml` prints, by its quoted keys.
func isJSON(start []byte) bool {
	rest := bytes.TrimLeft(start, "[{ \t\r\n")
	return len(start) > 0 && len(rest) < len(start) && (len(rest) == 0 || bytes.ContainsAny(rest[:1], `"]}`))
}

// object takes an object that stands alone, or a list that is small enough to hold.
func (l *loader) object(data []byte) *header {
	var object struct {
		header
		Items []json.RawMessage `json:"items"`
	}
	flaw := Decode(data, &object)
	for _, item := range object.Items {
		l.item(item, &object.header)
	}
	l.put(&object.header, data, flaw)
	return &object.header
}

// item takes an item of a list, and reports whether its kind is known by now.
// Items straight from the API server have no kind but their list's.
func (l *loader) item(data []byte, list *header) bool {
	var h header
	flaw := Decode(data, &h)
	if h.Kind == "" {
		h.APIVersion, h.Kind = list.APIVersion, strings.TrimSuffix(list.Kind, "List")
		if h.APIVersion == "" || h.Kind == "" {
			return false
		}
		data = withType(data, &h)
	}
	l.put(&h, data, flaw)
	return true
}

func (l *loader) put(h *header, data []byte, flaw error) {
	l.found = l.found || h.Kind != ""
	_ = l.store.put(h, data, flaw) // the store counts and logs a flaw, and the rest of the file stands
}

// withType gives an item of a list its apiVersion, which a Convert may go by.
func withType(item []byte, h *header) []byte {
	fields, ok := bytes.CutPrefix(bytes.TrimSpace(item), []byte("{"))
	if !ok || bytes.HasPrefix(bytes.TrimSpace(fields), []byte("}")) {
		return item
	}
	return fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s`, h.APIVersion, h.Kind, fields)
}

// limitedReader fails, where io.LimitedReader would end as if all were well.
type limitedReader struct {
	io.Reader
	left int64
	err  error
}

func (r *limitedReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, r.err
	}
	n, err := r.Reader.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	return n, err
}
