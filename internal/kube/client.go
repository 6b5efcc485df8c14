package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"
	"k8s.io/klog/v2"

	"github.com/gputally/gputally/internal/fleet"
)

const namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// Client reads a live cluster.
type Client struct {
	Timing Timing // may be changed before the first use

	base      *url.URL
	transport http.RoundTripper
	namespace string
}

// Timing says how soon a Client notices a fault, and its end.
type Timing struct {
	// Watch is how long a watch lasts. Permissions are checked only when one
	// starts, and a silent server looks like a quiet cluster until one ends.
	Watch  time.Duration
	Answer time.Duration // the longest wait for the start of an answer
	Retry  time.Duration // the longest pause between attempts
}

// RouteLogs sends client-go's own messages, for the whole process, to a logger.
func RouteLogs(logger *slog.Logger) { klog.SetSlogLogger(logger) }

// NewClient finds a cluster, without contacting it. With neither argument, it
// is the one that the process runs in, else that of $KUBECONFIG or ~/.kube/config.
func NewClient(kubeconfig, context string) (*Client, error) {
	config, err := loadConfig(kubeconfig, context)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "gputally"
	if config.BearerTokenFile != "" {
		// By itself, client-go goes on sending a refused token for up to a minute.
		config.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(config.BearerTokenFile)))
		config.BearerToken, config.BearerTokenFile = "", ""
	}
	c := &Client{Timing: Timing{Watch: 25 * time.Second, Answer: 20 * time.Second, Retry: 10 * time.Second}}
	if c.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, errors.New("the kubeconfig's server is not a valid address")
	}
	if c.transport, err = rest.TransportFor(config); err != nil {
		return nil, fmt.Errorf("the credentials for %s cannot be used: %w", c.Host(), err)
	}
	if name, err := os.ReadFile(namespaceFile); err == nil && kubeconfig == "" && context == "" {
		c.namespace = strings.TrimSpace(string(name))
	}
	return c, nil
}

func loadConfig(kubeconfig, context string) (*rest.Config, error) {
	if kubeconfig == "" && context == "" {
		if config, err := rest.InClusterConfig(); err == nil {
			return config, nil
		}
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	places := strings.Join(rules.GetLoadingPrecedence(), ", ")
	switch {
	case context != "" && file.Contexts[context] == nil:
		return nil, fmt.Errorf("there is no context %q in %s; `kubectl config get-contexts` lists them", context, places)
	case clientcmd.IsEmptyConfig(err):
		return nil, fmt.Errorf("no cluster is selected in %s; give --kubeconfig, --context or --cluster.file, or try `gputally demo`", places)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", places, err)
	}
	return config, nil
}

// Host returns the API server's address, for messages.
func (c *Client) Host() string { return c.base.Scheme + "://" + c.base.Host }

// Namespace returns the namespace that the process runs in, or "" outside the cluster.
func (c *Client) Namespace() string { return c.namespace }

// PodProxyURL returns where the API server passes a request on to a pod's MetricsAddr.
func (c *Client) PodProxyURL(pod *fleet.Pod, path string) string {
	target := pod.Name
	if _, port, err := net.SplitHostPort(pod.MetricsAddr); err == nil {
		target += ":" + port
	}
	return c.base.JoinPath("api/v1/namespaces", pod.Namespace, "pods", target, "proxy", path).String()
}

// Transport authenticates requests to the API server. It refuses all others, so
// that a redirect cannot carry the credentials away.
func (c *Client) Transport() http.RoundTripper { return guardedTransport{c} }

type guardedTransport struct{ *Client }

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != t.base.Scheme || request.URL.Host != t.base.Host {
		return nil, fmt.Errorf("%s is not the API server", request.URL.Host)
	}
	return t.transport.RoundTrip(request)
}

// answer is a successful response. Closing it ends the request.
type answer struct {
	io.ReadCloser
	proto  bool
	cancel context.CancelFunc
}

func (a *answer) Close() error {
	defer a.cancel()
	return a.ReadCloser.Close()
}

// get starts a request whose body must be read within the given time.
func (c *Client) get(ctx context.Context, path string, query url.Values, proto bool, lasting time.Duration) (*answer, error) {
	address := c.base.JoinPath(path)
	address.RawQuery = query.Encode()
	ctx, cancel := context.WithCancel(ctx)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		cancel()
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if proto {
		request.Header.Set("Accept", protoType+", application/json")
	}
	timer := time.AfterFunc(c.Timing.Answer, cancel)
	response, err := c.transport.RoundTrip(request) //nolint:bodyclose // answer closes it
	if err != nil {
		defer cancel()
		if !timer.Stop() {
			err = fmt.Errorf("no answer in %s", c.Timing.Answer)
		}
		return nil, err
	}
	timer.Reset(lasting)
	a := &answer{response.Body, strings.HasPrefix(response.Header.Get("Content-Type"), protoType), func() { timer.Stop(); cancel() }}
	if response.StatusCode != http.StatusOK {
		defer a.Close()
		body, _ := io.ReadAll(io.LimitReader(a, 64<<10)) // the code says enough without it
		status := decodeStatus(body, a.proto)
		status.Code = int32(response.StatusCode)
		if status.Message == "" {
			status.Message = response.Status
		}
		return nil, &apierrors.StatusError{ErrStatus: *status}
	}
	return a, nil
}
