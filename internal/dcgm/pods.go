package dcgm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/gputally/gputally/internal/fleet"
)

// DefaultSelectors match the exporters of the GPU Operator, NVIDIA's chart, GKE
// and Google's example.
func DefaultSelectors() []string {
	return []string{
		"app in (nvidia-dcgm-exporter,nvidia-dcgm-exporter-dra)",
		"app.kubernetes.io/name in (dcgm-exporter,gke-managed-dcgm-exporter,nvidia-dcgm-exporter)",
	}
}

// DefaultNamespaces are where exporters usually run and tenants do not.
func DefaultNamespaces() []string {
	return []string{"gpu-operator", "nvidia-gpu-operator", "gke-managed-system", "kube-system", "monitoring"}
}

// PodOptions say which pods are trusted as exporters, and how to reach them.
type PodOptions struct {
	ScrapeOptions
	Selectors    []string // a pod must match one; DefaultSelectors if empty
	Namespaces   []string // and run in one of these; if empty, DefaultNamespaces and OwnNamespace
	OwnNamespace string
	Proxy        Proxy // for use outside the cluster; nil inside it
}

// Pods scrapes the exporter pods of a snapshot, each for its own node only.
type Pods struct {
	timeout    time.Duration
	route      *route
	selectors  []k8slabels.Selector
	namespaces []string
	failing    map[string]bool // by node, in the latest poll
}

// NewPods returns a source that finds its exporters anew at each poll.
func NewPods(options PodOptions) (*Pods, error) {
	route, err := newRoute(options.HTTPConfigFile, options.Proxy)
	if err != nil {
		return nil, err
	}
	source := &Pods{timeout: options.Timeout, route: route, namespaces: options.Namespaces}
	if source.selectors, err = parseSelectors(options.Selectors); err != nil {
		return nil, err
	}
	if len(source.namespaces) == 0 {
		source.namespaces = DefaultNamespaces()
		if own := options.OwnNamespace; own != "" && !slices.Contains(source.namespaces, own) {
			source.namespaces = append(source.namespaces, own)
		}
	}
	return source, nil
}

func parseSelectors(texts []string) ([]k8slabels.Selector, error) {
	if len(texts) == 0 {
		texts = DefaultSelectors()
	}
	selectors := make([]k8slabels.Selector, len(texts))
	for i, text := range texts {
		selector, err := k8slabels.Parse(text)
		if err == nil && selector.Empty() {
			err = errors.New("it would match every pod")
		}
		if err != nil {
			return nil, fmt.Errorf("the exporter selector %q is not like app=nvidia-dcgm-exporter: %w", text, err)
		}
		selectors[i] = selector
	}
	return selectors, nil
}

// Trusted returns the pods that are taken as exporters.
func (s *Pods) Trusted(snapshot *fleet.Snapshot) []*fleet.Pod { return s.find(snapshot, true) }

// Untrusted returns the pods that look like exporters but run in other
// namespaces. They are never scraped.
func (s *Pods) Untrusted(snapshot *fleet.Snapshot) []*fleet.Pod { return s.find(snapshot, false) }

func (s *Pods) find(snapshot *fleet.Snapshot, trusted bool) []*fleet.Pod {
	var found []*fleet.Pod
	for _, node := range snapshot.Nodes {
		for _, pod := range node.Pods {
			if s.trusts(pod) == trusted && s.selects(pod) {
				found = append(found, pod)
			}
		}
	}
	return found
}

func (s *Pods) trusts(pod *fleet.Pod) bool { return slices.Contains(s.namespaces, pod.Namespace) }

func (s *Pods) selects(pod *fleet.Pod) bool {
	return slices.ContainsFunc(s.selectors, func(selector k8slabels.Selector) bool { return selector.Matches(k8slabels.Set(pod.Labels)) })
}

// Poll implements Source.
func (s *Pods) Poll(ctx context.Context, snapshot *fleet.Snapshot, window *Window, now time.Time) error {
	nodes, r := s.targetsByNode(snapshot), window.startRound(snapshot, now)
	scrapes := fanOut(len(nodes), func(i int) []Scrape { return scrape(ctx, nodes[i], s.timeout, r) })
	s.failing = map[string]bool{}
	for _, failed := range failures(scrapes) {
		s.failing[failed.Node] = true
	}
	problem := allFailed(scrapes)
	if len(nodes) == 0 && slices.ContainsFunc(snapshot.Nodes, (*fleet.Node).HasGPUs) {
		problem = s.noneFound(snapshot)
	}
	return window.finishLive(ctx, now, scrapes, problem)
}

// targetsByNode puts the nodes that failed last time last, so that the rest never wait for them.
func (s *Pods) targetsByNode(snapshot *fleet.Snapshot) [][]target {
	var sound, failing [][]target
	for _, node := range snapshot.Nodes {
		var targets []target
		for _, pod := range node.Pods {
			if s.trusts(pod) && s.selects(pod) {
				targets = append(targets, s.target(pod))
			}
		}
		switch {
		case len(targets) == 0:
		case s.failing[node.Name]:
			failing = append(failing, targets)
		default:
			sound = append(sound, targets)
		}
	}
	return append(sound, failing...)
}

func (s *Pods) target(pod *fleet.Pod) target {
	return target{
		page: page{name: pod.Namespace + "/" + pod.Name, node: pod.Node, direct: true, limits: exporterLimits},
		open: func(ctx context.Context) (io.ReadCloser, error) {
			if pod.MetricsAddr == "" || pod.Phase == corev1.PodPending {
				return nil, errors.New("the pod has not started")
			}
			return s.route.open(ctx, pod)
		},
	}
}

func (s *Pods) noneFound(snapshot *fleet.Snapshot) error {
	if others := s.Untrusted(snapshot); len(others) > 0 {
		return fmt.Errorf("no dcgm-exporter pod runs in a trusted namespace; if %s/%s is yours, give --dcgm.namespace=%[1]s",
			others[0].Namespace, others[0].Name)
	}
	return fmt.Errorf("no dcgm-exporter pod was found in %s; install it, or give --dcgm.selector and --dcgm.namespace, or --prometheus.url",
		strings.Join(s.namespaces, ", "))
}
