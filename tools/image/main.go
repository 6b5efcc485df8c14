// Command image builds the Dockerfile's image from a static binary, without a
// Docker engine. It is a module of its own to keep its dependencies out of gputally's.
package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	flags := flag.NewFlagSet("image", flag.ExitOnError)
	binary := flags.String("binary", "", "static Linux build of gputally")
	arch := flags.String("arch", "amd64", "architecture of the binary")
	reference := flags.String("name", "gputally", "name and tag of the image")
	output := flags.String("output", "", "archive to write, for docker load")
	push := flags.Bool("push", false, "push to the registry in the name, instead")
	if err := flags.Parse(args); err != nil {
		return err
	}

	tag, err := name.NewTag(*reference)
	if err != nil {
		return err
	}
	if *push && !strings.Contains(*reference, "/") {
		return errors.New("name your registry, as in IMAGE=registry.example.com/gputally:0.1.0")
	}
	image, err := build(*binary, *arch)
	if err != nil {
		return err
	}
	if *push {
		return remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	return tarball.WriteToFile(*output, tag, image)
}

// build sets no times, so the same binary always gives the same image.
func build(binary, arch string) (v1.Image, error) {
	files, err := rootFilesystem(binary)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files)), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Env:          []string{"PATH=/bin"},
			User:         "65534:65534",
			ExposedPorts: map[string]struct{}{"10402/tcp": {}},
			Entrypoint:   []string{"/bin/gputally"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func rootFilesystem(binary string) ([]byte, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	for _, entry := range []struct {
		name    string
		mode    int64
		content []byte
	}{
		{"bin/", 0o755, nil},
		{"bin/gputally", 0o755, program},
		{"etc/", 0o755, nil},
		{"etc/ssl/", 0o755, nil},
		{"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, caRoots()},
	} {
		if err := archive.WriteHeader(&tar.Header{Name: entry.name, Mode: entry.mode, Size: int64(len(entry.content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(entry.content); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return files.Bytes(), err
}

// caRoots returns Mozilla's roots, so that the image does not depend on the machine that builds it.
func caRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil { // A PEM file cannot say that a root is trusted only in part.
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}
