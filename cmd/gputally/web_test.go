package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os/exec"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/gputally/gputally/internal/testenv"
)

// hashOfPw is the password pw, as bcrypt stores it.
const hashOfPw = "$2b$04$MWifbPfoFW25u27D9PBCseHfMSqcUmORuIhTlFog3Ec88Kr3Y/N/u"

func TestWebConfigGivesTLSAndBasicAuth(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	roots, err := cert.NewPoolFromBytes(certificate)
	if err != nil {
		t.Fatal(err)
	}
	config := fmt.Sprintf("{tls_server_config: {cert: %q, key: %q}, basic_auth_users: {user: %q}}", certificate, key, hashOfPw)
	binary, err := exec.LookPath(name)
	if err != nil {
		t.Fatal(err)
	}
	addr := testenv.FreeAddr(t)
	server := testenv.Start(t, binary, "--cluster.file=testdata/fleet/cluster.yaml",
		"--web.listen-address="+addr, "--web.config.file="+testenv.WriteFile(t, "web.yaml", config))

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for url, want := range map[string]int{
		"https://user:pw@" + addr:    http.StatusOK,
		"https://user:wrong@" + addr: http.StatusUnauthorized,
		"https://" + addr:            http.StatusUnauthorized,
		"http://user:pw@" + addr:     http.StatusBadRequest,
	} {
		server.Await(t, func() error {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+metricsPath, nil)
			if err != nil {
				return err
			}
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			if _ = response.Body.Close(); response.StatusCode != want {
				return fmt.Errorf("%s answers %s, want %d", url, response.Status, want)
			}
			return nil
		})
	}
	if status := server.Stop(t); status != 0 {
		t.Errorf("SIGTERM ends it with status %d", status)
	}
}
