package testenv

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
)

// Account is a way to reach the cluster as a ServiceAccount.
type Account struct {
	Kubeconfig string
	TokenFile  string // what the kubeconfig reads its token from

	server          *APIServer
	namespace, name string
}

// Account returns credentials for a ServiceAccount that exists.
func (s *APIServer) Account(tb testing.TB, namespace, name string) *Account {
	tb.Helper()
	a := &Account{server: s, namespace: namespace, name: name}
	a.TokenFile = WriteFile(tb, "token", a.Token(tb))
	a.Kubeconfig = s.kubeconfig(tb, a.TokenFile)
	return a
}

// ReadOnly creates a ServiceAccount in the namespace gputally that may get, list
// and watch everything.
func (s *APIServer) ReadOnly(tb testing.TB, name string) *Account {
	tb.Helper()
	a := &Account{namespace: "gputally", name: name}
	s.Apply(tb, a.manifest(), fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, namespace: gputally, name: %[1]s}]
`, name))
	a = s.Account(tb, a.namespace, name)
	a.Allow(tb, "*.*")
	return a
}

// Allow replaces what a ReadOnly account may read. Resources are spelled as for
// kubectl, with * for any: "pods", "jobs.batch", "*.kueue.x-k8s.io". As in any
// cluster, open watches go on, and the change takes a moment to apply.
func (a *Account) Allow(tb testing.TB, resources ...string) {
	tb.Helper()
	rules := []fields{}
	for _, spelled := range resources {
		name, group, _ := strings.Cut(spelled, ".")
		rules = append(rules, fields{"apiGroups": []string{group}, "resources": []string{name}, "verbs": []string{"get", "list", "watch"}})
	}
	role, err := json.Marshal(fields{
		"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
		"metadata": fields{"name": a.name}, "rules": rules,
	})
	must(tb, err)
	a.server.Apply(tb, string(role))
}

// Token returns a new token for the account.
func (a *Account) Token(tb testing.TB) string {
	tb.Helper()
	var request struct {
		Status struct {
			Token string `json:"token"`
		} `json:"status"`
	}
	path := fmt.Sprintf("/api/v1/namespaces/%s/serviceaccounts/%s/token", a.namespace, a.name)
	must(tb, a.server.Do(http.MethodPost, path, fields{}, &request))
	return request.Status.Token
}

// Rotate revokes the account's tokens and puts a new one into TokenFile. The
// server remembers a good token for ten seconds.
func (a *Account) Rotate(tb testing.TB) {
	tb.Helper()
	a.server.Delete(tb, a.manifest())
	a.server.Apply(tb, a.manifest())
	must(tb, os.Rename(WriteFile(tb, "token", a.Token(tb)), a.TokenFile))
}

func (a *Account) manifest() string {
	return fmt.Sprintf("apiVersion: v1\nkind: ServiceAccount\nmetadata: {namespace: %s, name: %s}\n", a.namespace, a.name)
}
