package main

import (
	"archive/tar"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

// Any file will do as the binary.
const binary = "main.go"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestArchiveMatchesDockerfile(t *testing.T) {
	archive := filepath.Join(t.TempDir(), "image.tar")
	check(t, run([]string{"-binary", binary, "-arch", "arm64", "-output", archive}))
	image, err := tarball.ImageFromPath(archive, nil)
	check(t, err)
	check(t, validate.Image(image))
	file, err := image.ConfigFile()
	check(t, err)
	if file.Architecture != "arm64" {
		t.Errorf("architecture = %s, want arm64", file.Architecture)
	}

	want := []string{"USER " + file.Config.User, "ENV " + file.Config.Env[0], fmt.Sprintf("ENTRYPOINT %q", file.Config.Entrypoint)}
	for port := range file.Config.ExposedPorts {
		want = append(want, "EXPOSE "+port)
	}
	files := readFiles(t, mutate.Extract(image))
	for path := range files {
		want = append(want, " "+path)
	}
	dockerfile, err := os.ReadFile("../../Dockerfile")
	check(t, err)
	for _, line := range want {
		if !strings.Contains(string(dockerfile), line+"\n") {
			t.Errorf("no line of the Dockerfile ends in %q", line)
		}
	}
	if !strings.HasPrefix(string(files[file.Config.Entrypoint[0]]), "// Command image") {
		t.Error("the entry point is not the binary")
	}
	if !x509.NewCertPool().AppendCertsFromPEM(files["/etc/ssl/certs/ca-certificates.crt"]) {
		t.Error("the image has no CA roots")
	}
}

func readFiles(t *testing.T, filesystem io.Reader) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	archive := tar.NewReader(filesystem)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		check(t, err)
		if header.Typeflag == tar.TypeReg {
			files["/"+header.Name], err = io.ReadAll(archive)
			check(t, err)
		}
	}
}

func TestPush(t *testing.T) {
	t.Setenv("HOME", t.TempDir()) // Keeps the user's registry credentials out of it.
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	reference := server.Listener.Addr().String() + "/gputally:test"
	check(t, run([]string{"-binary", binary, "-name", reference, "-push"}))

	tag, err := name.NewTag(reference)
	check(t, err)
	pushed, err := remote.Get(tag)
	check(t, err)
	again, err := build(binary, "amd64")
	check(t, err)
	want, err := again.Digest()
	check(t, err)
	if pushed.Digest != want {
		t.Errorf("pushed %s, but a second build gives %s", pushed.Digest, want)
	}
}
