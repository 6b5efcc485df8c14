package install_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gputally/gputally/internal/testenv"
)

func TestDistArchive(t *testing.T) {
	dist, unpacked := t.TempDir(), t.TempDir()
	testenv.Run(t, "make", "-C", testenv.Root(t), "dist", "DIST="+dist, "VERSION=1.2.3", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	name := "gputally-1.2.3." + runtime.GOOS + "-" + runtime.GOARCH
	archive := filepath.Join(dist, name+".tar.gz")
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, archive))), name)
	if got := read(t, filepath.Join(dist, "sha256sums.txt")); got != want {
		t.Errorf("checksums = %q, want %q", got, want)
	}
	testenv.Run(t, "tar", "-C", unpacked, "-xzf", archive)
	checkStandsAlone(t, filepath.Join(unpacked, name, "gputally"), "1.2.3")
}

// TestGoInstall has the go command fetch the module from a git repository of the
// working tree. That fails on a replace directive, or a file that a module cannot hold.
func TestGoInstall(t *testing.T) {
	const module = "github.com/gputally/gputally"
	repository, bin := t.TempDir(), t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", testenv.WriteFile(t, "gitconfig", fmt.Sprintf(
		"[user]\nname = test\nemail = test@example.com\n[protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n[url %q]\ninsteadOf = https://%s\n",
		"file://"+repository, module)))
	git := func(args ...string) {
		t.Helper()
		testenv.Run(t, "git", append([]string{"--git-dir=" + repository}, args...)...)
	}
	git("init", "--bare")
	git("-C", testenv.Root(t), "--work-tree=.", "add", "--all")
	git("--work-tree="+testenv.Root(t), "commit", "--message=Release")
	git("tag", "v1.2.3")

	// A module cache of its own keeps this made-up version out of the user's, which serves as its proxy.
	downloads := filepath.Join(strings.TrimSpace(testenv.Run(t, "go", "env", "GOMODCACHE")), "cache", "download")
	t.Setenv("GOPROXY", "file://"+downloads+","+strings.TrimSpace(testenv.Run(t, "go", "env", "GOPROXY")))
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GONOPROXY", module)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOBIN", bin)
	// With the flags of `make dist`, the build cache already has every dependency.
	t.Setenv("GOFLAGS", "-modcacherw -trimpath")
	t.Setenv("CGO_ENABLED", "0")
	t.Chdir(t.TempDir())
	testenv.Run(t, "go", "install", module+"/cmd/gputally@v1.2.3")
	checkStandsAlone(t, filepath.Join(bin, "gputally"), "1.2.3")
}

// checkStandsAlone runs a binary in an empty directory.
func checkStandsAlone(t *testing.T, binary, version string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if got := testenv.Run(t, binary, "--version"); !strings.Contains(got, version) {
		t.Errorf("--version does not say %s:\n%s", version, got)
	}
	for what, file := range map[string]string{"dashboards": "gputally-scheduling.json", "rules": "gputally.rules.yaml"} {
		testenv.Run(t, binary, "generate", what, "--dir="+what)
		_, err := os.Stat(filepath.Join(what, file))
		check(t, err)
	}
	demo := testenv.ServeBinary(t, binary, "demo")
	demo.AwaitReady(t)
	if page := demo.Metrics(t); !strings.Contains(page, "\ngputally_demo_info 1\n") || !strings.Contains(page, `gputally_units{state="idle"`) {
		t.Error("the demo serves no made-up fleet")
	}
}
