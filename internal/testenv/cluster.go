package testenv

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"testing"

	"k8s.io/client-go/util/cert"
)

// APIServer is a real kube-apiserver on a real etcd. It has no controllers,
// scheduler or kubelets: objects stay as the test writes them.
type APIServer struct {
	URL        string
	CAFile     string
	Kubeconfig string // the administrator's
	EtcdURL    string

	process    *Process
	client     *http.Client
	adminToken string
	resources  sync.Map // apiVersion/kind → resource
	uids       sync.Map // the uid in an applied object → the one that the server gave it
}

// Cluster starts an empty cluster and waits until it is ready, which takes some
// seconds: share one between subtests. Flags go to kube-apiserver.
func Cluster(tb testing.TB, flags ...string) *APIServer {
	tb.Helper()
	binary := Tool(tb, "kube-apiserver")
	etcd := startEtcd(tb)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(tb, err)
	roots, err := cert.NewPoolFromBytes(certificate)
	must(tb, err)
	keyFile := WriteFile(tb, "server.key", string(key))

	addr := FreeAddr(tb)
	_, port, err := net.SplitHostPort(addr)
	must(tb, err)
	s := &APIServer{
		URL:        "https://" + addr,
		CAFile:     WriteFile(tb, "server.crt", string(certificate)),
		EtcdURL:    etcd,
		adminToken: rand.Text(),
		client: &http.Client{Timeout: patience, Transport: &http.Transport{
			TLSClientConfig:   &tls.Config{RootCAs: roots},
			ForceAttemptHTTP2: true,
		}},
	}
	s.Kubeconfig = s.kubeconfig(tb, WriteFile(tb, "token", s.adminToken))
	s.process = Start(tb, binary, append([]string{
		"--etcd-servers=" + etcd,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port=" + port,
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + s.CAFile,
		"--tls-private-key-file=" + keyFile,
		"--token-auth-file=" + WriteFile(tb, "tokens.csv", s.adminToken+",admin,admin,system:masters\n"),
		"--authorization-mode=RBAC",
		"--service-account-key-file=" + keyFile,
		"--service-account-signing-key-file=" + keyFile,
		"--service-account-issuer=https://127.0.0.1",
		// These would change objects, or refuse them for want of others.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,Priority,RuntimeClass,DefaultTolerationSeconds",
	}, flags...)...)
	s.awaitReady(tb)
	return s
}

func startEtcd(tb testing.TB) string {
	tb.Helper()
	clients, peers := "http://"+FreeAddr(tb), "http://"+FreeAddr(tb)
	etcd := Start(tb, Tool(tb, "etcd"),
		"--data-dir="+tb.TempDir(), "--unsafe-no-fsync",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	etcd.AwaitURL(tb, clients+"/health")
	return clients
}

// Stop kills kube-apiserver. Its objects stay in etcd.
func (s *APIServer) Stop() { s.process.Kill() }

// Start starts a stopped kube-apiserver at its old address and waits until it is ready.
func (s *APIServer) Start(tb testing.TB) {
	tb.Helper()
	s.process.Start(tb)
	s.awaitReady(tb)
}

// Signal sends kube-apiserver a signal: SIGSTOP makes it hang until SIGCONT.
func (s *APIServer) Signal(tb testing.TB, signal os.Signal) {
	tb.Helper()
	s.process.Signal(tb, signal)
}

func (s *APIServer) awaitReady(tb testing.TB) {
	tb.Helper()
	s.process.Await(tb, func() error { return s.Do(http.MethodGet, "/readyz", nil, nil) })
}

// Do sends the administrator's request, with in as its JSON body, and decodes
// the answer into out. Either may be nil. PATCH is a server-side apply.
func (s *APIServer) Do(method, path string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(context.Background(), method, s.URL+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+s.adminToken)
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/apply-patch+yaml")
		req.URL.RawQuery = "fieldManager=testenv&force=true&fieldValidation=Ignore"
	}
	answer, err := send(s.client, req)
	if err != nil || out == nil {
		return err
	}
	return json.Unmarshal(answer, out)
}

func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == code
}

func (s *APIServer) kubeconfig(tb testing.TB, tokenFile string) string {
	tb.Helper()
	return WriteFile(tb, "kubeconfig", fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {tokenFile: %q}}]
`, s.URL, s.CAFile, tokenFile))
}
