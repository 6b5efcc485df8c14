package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// Watch keeps a store up to date until the context ends. Each kind is followed
// apart and retried for ever; how that goes shows in the store's Sources.
func (c *Client) Watch(ctx context.Context, store *Store) {
	// The store logs each fault once, so what reflectors say of it is for debugging.
	ctx = klog.NewContext(ctx, klog.Background().V(4))
	var group sync.WaitGroup
	for _, t := range store.tables {
		group.Go(func() { c.follow(ctx, store, t) })
	}
	group.Wait()
}

func (c *Client) follow(ctx context.Context, store *Store, t *table) {
	backoff := wait.Backoff{Duration: c.Timing.Retry / 16, Factor: 2, Steps: 5, Cap: c.Timing.Retry, Jitter: 0.2}
	pause := backoff
	for ctx.Err() == nil {
		started := time.Now()
		// The version may differ each time, since a CRD can be replaced.
		if access := c.Probe(ctx, t.kind); access.State == AccessOK {
			f := &follower{client: c, store: store, table: t, endpoint: endpoint{t.kind, access.Version, true}}
			source := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}, f)
			reflector := cache.NewReflectorWithOptions(source, nil, f, cache.ReflectorOptions{Name: t.kind.String(), Backoff: &backoff})
			_ = reflector.ListAndWatchWithContext(ctx) // the follower has reported it
		} else if ctx.Err() == nil {
			store.report(t, access)
		}
		if time.Since(started) > 2*c.Timing.Watch {
			pause = backoff
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause.Step()):
		}
	}
}

func (c *Client) openWatch(ctx context.Context, e endpoint, resourceVersion string) (*answer, error) {
	return c.get(ctx, e.path(), url.Values{
		"watch":               {"true"},
		"resourceVersion":     {resourceVersion},
		"allowWatchBookmarks": {"true"},
		"timeoutSeconds":      {strconv.Itoa(int(c.Timing.Watch.Seconds()))},
	}, e.convertProto != nil, c.Timing.Watch+c.Timing.Answer/4)
}

// follower stands on both sides of a reflector: it makes the requests, so it sees
// the failures that a reflector retries in silence, and it takes the updates.
type follower struct {
	client *Client
	store  *Store
	table  *table
	endpoint
}

func (f *follower) report(ctx context.Context, err error) {
	// The next probe tells a kind that is gone from one that has another version now.
	if ctx.Err() == nil && !apierrors.IsNotFound(err) {
		f.store.report(f.table, f.client.accessOf(f.endpoint, err))
	}
}

// IsWatchListSemanticsUnSupported keeps the reflector to lists, which every server pages.
func (*follower) IsWatchListSemanticsUnSupported() bool { return true }

// list fills the table itself, and leaves the reflector only the resource version.
func (f *follower) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	resourceVersion, err := f.client.list(ctx, f.endpoint, f.store, f.table)
	f.report(ctx, err)
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: resourceVersion}}, err
}

func (f *follower) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	body, err := f.client.openWatch(ctx, f.endpoint, options.ResourceVersion)
	f.report(ctx, err)
	if err != nil {
		return nil, err
	}
	decoder := &eventDecoder{kind: f.Kind, body: body}
	if body.proto {
		decoder.next = protoEvents(body)
	} else {
		decoder.next = jsonEvents(body)
	}
	return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "")), nil
}

func (f *follower) Add(object any) error { return f.Update(object) }

func (f *follower) Update(object any) error {
	u := object.(*update)
	f.store.keep(f.table, u.key, u.value, u.flaw)
	return nil
}

func (f *follower) Delete(object any) error {
	f.store.keep(f.table, object.(*update).key, nil, nil)
	return nil
}

func (*follower) Replace([]any, string) error { return nil }
func (*follower) Resync() error               { return nil }

// update is a converted object on its way through a reflector.
type update struct {
	key
	resourceVersion string
	value           any
	flaw            error
}

func (*update) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (u *update) DeepCopyObject() runtime.Object { return u }
func (u *update) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{ResourceVersion: u.resourceVersion}
}

func (k *Kind) convert(object []byte, proto bool) *update {
	u := &update{}
	u.key, u.resourceVersion, u.flaw = identify(object, proto)
	switch {
	case u.flaw != nil:
	case proto && k.convertProto != nil:
		u.value, u.flaw = k.convertProto(object)
	default:
		u.value, u.flaw = k.Convert(object)
	}
	return u
}

type eventDecoder struct {
	kind *Kind
	body *answer
	next eventReader
}

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	event, object, err := d.next()
	switch {
	case errors.Is(err, context.Canceled):
		return "", nil, io.EOF // overdue: whether the next watch opens will tell why
	case err != nil:
		return "", nil, err
	case event == watch.Error:
		return event, decodeStatus(object, d.body.proto), nil
	case d.body.proto:
		object = unwrapProto(object)
	}
	if event == watch.Added || event == watch.Modified {
		return event, d.kind.convert(object, d.body.proto), nil
	}
	k, resourceVersion, err := identify(object, d.body.proto)
	return event, &update{key: k, resourceVersion: resourceVersion}, err
}

func (d *eventDecoder) Close() { d.body.Close() }
