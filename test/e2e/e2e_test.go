// Package e2e runs the binary between a real API server and a real Prometheus.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gputally/gputally/internal/testenv"
)

func TestJobsFromWaitingToDone(t *testing.T) {
	t.Parallel()
	promtool := testenv.Tool(t, "promtool")
	cluster := testenv.Cluster(t)
	cluster.Install(t, testenv.Volcano()...)
	node := addGPUNode(t, cluster, "gpu-1")
	notebook := runningPod("sandbox", "notebook", "gpu-1", "", "Running")
	cluster.Apply(t, notebook, volcanoQueue, volcanoJob("Pending"), podGroup("Pending"))

	prices := testenv.WriteFile(t, "prices.csv", "model,dollars per hour\nT4,1\n")
	gputally := testenv.Serve(t, "--kubeconfig="+cluster.ReadOnly(t, "reader").Kubeconfig,
		"--dcgm.interval=500ms", "--idle.window=3s", "--prices.file="+prices)
	prometheus := testenv.Prometheus(t, testenv.PrometheusConfig{Targets: []string{gputally.Addr}})
	await := func(query string, want float64) {
		t.Helper()
		prometheus.AwaitValue(t, query, want)
	}
	const train = `namespace="lab",kind="VolcanoJob",workload="train",project="vision",pool="research"`

	t.Log("A Volcano Job waits behind an idle pod.")
	await(`count(gputally_workload_waiting_age_seconds{cause="capacity",`+train+`})`, 1)
	await(`gputally_workload_blocked_by{blocker_workload="notebook",`+train+`}`, 1)
	await(`gputally_allocated_ratio{basis="units"}`, 1)

	t.Log("It runs.")
	cluster.Delete(t, notebook)
	node.utilization.Store(90)
	cluster.Apply(t, volcanoJob("Running"), podGroup("Running"), volcanoPod("Running"))
	await(`gputally_workload_cost_dollars_per_hour{state="active",`+train+`}`, 13.76)
	await(`count(gputally_gpu_health_level == 1)`, 2)
	await(`gputally_wait_duration_seconds_count{pool="research"}`, 1)

	t.Log("It goes idle, and the price changes.")
	node.utilization.Store(0)
	await(`gputally_workload_state{state="idle",`+train+`}`, 1)
	await(`sum(gputally_units{state="idle"})`, 2)
	await(`sum(gputally_cost_dollars_per_hour{state="idle",project="vision"})`, 13.76)
	if err := os.WriteFile(prices, []byte("model,dollars per hour\nH100,3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	gputally.Signal(t, syscall.SIGHUP)
	await(`sum(gputally_cost_dollars_per_hour{state="idle"})`, 6)

	t.Log("It completes.")
	cluster.Apply(t, volcanoJob("Completed"), volcanoPod("Succeeded"))
	cluster.Delete(t, podGroup("Running"))
	await(`gputally_workload_state{state="completed",`+train+`}`, 1)
	await(`gputally_units{state="free",pool="research",claim="capability"}`, 2)
	await(`count(gputally_finished_gpu_seconds_total{outcome="completed",pool="research"} > 0)`, 1)
	await(`round(sum(gputally_cost_dollars_total{state="active",pool="research"}) * 3600
		/ sum(gputally_gpu_seconds_total{state="active",pool="research"}), 0.01)`, 6.88)

	t.Log("Kueue is installed, and one of two Jobs gets its quota.")
	await(`absent(gputally_source_up{source="kueue"})`, 1)
	cluster.Install(t, testenv.Kueue("v1beta2")...)
	addGPUNode(t, cluster, "gpu-2")
	cluster.Apply(t, kueueQueues, kueueWorkload("first", true), kueueWorkload("second", false),
		runningPod("voice", "first-0", "gpu-2", ownedByJob("first"), "Running"))
	await(`gputally_source_up{source="kueue"}`, 1)
	await(`gputally_workload_units{kind="Job",workload="first",pool="speech",state="idle"}`, 2)
	await(`count(gputally_workload_waiting_age_seconds{workload="second",pool="speech",cause="quota"})`, 1)
	await(`gputally_workload_blocked_by{workload="second",blocker_workload="first"}`, 1)

	check := exec.CommandContext(t.Context(), promtool, "check", "metrics")
	check.Stdin = strings.NewReader(gputally.Metrics(t))
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("promtool check metrics: %v\n%s", err, out)
	}
	if status := gputally.Stop(t); status != 0 {
		t.Errorf("exit status %d after SIGTERM", status)
	}
}

func TestLiveAndSavedClustersGiveTheSameSeries(t *testing.T) {
	t.Parallel()
	const recorded = "../cases/testdata/volcano-basic/"
	kubectl := testenv.Tool(t, "kubectl")
	cluster := testenv.Cluster(t)
	cluster.Install(t, testenv.Volcano()...)
	objects, err := os.ReadFile(recorded + "cluster.json")
	if err != nil {
		t.Fatal(err)
	}
	cluster.Apply(t, string(objects))
	saved := testenv.WriteFile(t, "cluster.yaml", testenv.Run(t, kubectl, "--kubeconfig="+cluster.Kubeconfig, "--cache-dir="+t.TempDir(), "get", "-A", "-o", "yaml",
		"nodes,namespaces,pods,priorityclasses,jobs.batch,deployments,jobs.batch.volcano.sh,podgroups.scheduling.volcano.sh,queues.scheduling.volcano.sh"))

	telemetry := []string{"--dcgm.file=" + recorded + "dcgm.prom", "--idle.window=0s"}
	fromFiles := testenv.Run(t, testenv.Binary(t), slices.Concat([]string{"report", "--output=metrics", "--cluster.file=" + saved}, telemetry)...)
	live := testenv.Serve(t, append(telemetry, "--kubeconfig="+cluster.ReadOnly(t, "reader").Kubeconfig)...)
	live.AwaitReady(t)

	if want := `gputally_workload_blocked_by{namespace="vision"`; !strings.Contains(fromFiles, want) {
		t.Fatalf("no %s in\n%s", want, fromFiles)
	}
	if diff := cmp.Diff(timeless(fromFiles), timeless(live.Metrics(t))); diff != "" {
		t.Errorf("series (-files +live):\n%s", diff)
	}
}

// timeless returns the fleet's series, without the values that move with the clock.
func timeless(page string) (series []string) {
	for line := range strings.Lines(page) {
		name, _, _ := strings.Cut(line, " ")
		switch {
		case !strings.HasPrefix(name, "gputally_"), strings.HasPrefix(name, "gputally_source_"), strings.HasPrefix(name, "gputally_build_"):
		case strings.Contains(name, "_seconds"), strings.Contains(name, "_dollars_total"):
			series = append(series, name)
		default:
			series = append(series, line)
		}
	}
	return series
}

func TestServeWaitsForAClusterThatIsAway(t *testing.T) {
	t.Parallel()
	cluster := testenv.Cluster(t)
	addGPUNode(t, cluster, "gpu-1")
	cluster.Apply(t, runningPod("sandbox", "notebook", "gpu-1", "", "Running"))
	kubeconfig := cluster.ReadOnly(t, "reader").Kubeconfig
	cluster.Stop()

	gputally := testenv.Serve(t, "--kubeconfig="+kubeconfig, "--idle.window=0s")
	if _, err := testenv.Get(gputally.URL + "/-/ready"); err == nil {
		t.Error("ready without a cluster")
	}
	if page := gputally.Metrics(t); strings.Contains(page, "gputally_units") || !strings.Contains(page, `gputally_source_up{source="kubernetes"} 0`) {
		t.Errorf("without a cluster the page is\n%s", page)
	}

	await := func(want string) {
		t.Helper()
		gputally.Await(t, func() error {
			if page := gputally.Metrics(t); !strings.Contains(page, want) {
				return fmt.Errorf("no %s in\n%s", want, page)
			}
			return nil
		})
	}
	// This cluster has no scheduler's API, and the pod still holds its GPUs.
	const held = `gputally_units{state="%s",mode="full",model="H100",project="sandbox"} 2`
	cluster.Start(t)
	await(fmt.Sprintf(held, "idle"))
	cluster.Stop()
	await(fmt.Sprintf(held, "unknown"))
	await(`gputally_source_up{source="kubernetes"} 0`)
}
