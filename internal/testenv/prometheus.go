package testenv

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"
)

// PrometheusConfig says what a Prometheus holds and does. The zero value is an empty one.
type PrometheusConfig struct {
	Targets       []string      // host:port of exporters, scraped as job "gputally" with honor_labels
	ScrapeConfigs string        // further scrape_configs, as a YAML list
	Interval      time.Duration // of scrapes and rules; 1s by default
	RuleFiles     []string
	Alertmanager  string   // host:port
	Backfill      []string // OpenMetrics files with timestamps, loaded before the start
	Flags         []string
}

// PrometheusServer is a running Prometheus.
type PrometheusServer struct {
	*Process

	URL string
}

// Prometheus starts a Prometheus and waits until it answers queries. Its first
// scrapes come about five seconds later.
func Prometheus(tb testing.TB, config PrometheusConfig) *PrometheusServer {
	tb.Helper()
	binary, data, addr := Tool(tb, "prometheus"), tb.TempDir(), FreeAddr(tb)
	for _, file := range config.Backfill {
		Run(tb, Tool(tb, "promtool"), "tsdb", "create-blocks-from", "openmetrics", "--quiet", "--max-block-duration=744h", file, data)
	}
	process := Start(tb, binary, append([]string{
		"--config.file=" + config.write(tb),
		"--web.listen-address=" + addr,
		"--storage.tsdb.path=" + data,
		"--storage.tsdb.retention.time=100y",
	}, config.Flags...)...)
	p := &PrometheusServer{Process: process, URL: "http://" + addr}
	p.AwaitURL(tb, p.URL+"/-/ready")
	return p
}

func (c PrometheusConfig) write(tb testing.TB) string {
	tb.Helper()
	var scrapes []fields
	must(tb, yaml.Unmarshal([]byte(c.ScrapeConfigs), &scrapes))
	if len(c.Targets) > 0 {
		scrapes = append(scrapes, fields{"job_name": "gputally", "honor_labels": true, "static_configs": []fields{{"targets": c.Targets}}})
	}
	interval := model.Duration(cmp.Or(c.Interval, time.Second))
	file := fields{
		"global":         fields{"scrape_interval": interval, "evaluation_interval": interval},
		"scrape_configs": scrapes,
		"rule_files":     c.RuleFiles,
	}
	if c.Alertmanager != "" {
		file["alerting"] = fields{"alertmanagers": []fields{{"static_configs": []fields{{"targets": []string{c.Alertmanager}}}}}}
	}
	text, err := yaml.Marshal(file)
	must(tb, err)
	return WriteFile(tb, "prometheus.yml", string(text))
}

// Query evaluates an expression now.
func (p *PrometheusServer) Query(expr string) (model.Vector, error) {
	return p.QueryAt(expr, time.Now())
}

// QueryAt evaluates an expression, which must give an instant vector, at a time.
func (p *PrometheusServer) QueryAt(expr string, at time.Time) (model.Vector, error) {
	return query[model.Vector](p.URL+"/api/v1/query", url.Values{"query": {expr}, "time": {apiTime(at)}})
}

// QueryRange evaluates an expression at each step from start to end.
func (p *PrometheusServer) QueryRange(expr string, start, end time.Time, step time.Duration) (model.Matrix, error) {
	return query[model.Matrix](p.URL+"/api/v1/query_range", url.Values{
		"query": {expr}, "start": {apiTime(start)}, "end": {apiTime(end)}, "step": {model.Duration(step).String()},
	})
}

// AwaitValue waits until an expression gives one series, with the wanted value.
func (p *PrometheusServer) AwaitValue(tb testing.TB, expr string, want float64) {
	tb.Helper()
	p.Await(tb, func() error {
		got, err := p.Query(expr)
		if err == nil && (len(got) != 1 || !(math.Abs(float64(got[0].Value)-want) < 1e-6)) {
			err = fmt.Errorf("%s = [%v], want %v", expr, got, want)
		}
		return err
	})
}

func apiTime(t time.Time) string { return t.Format(time.RFC3339Nano) }

func query[T any](endpoint string, params url.Values) (T, error) {
	var answer struct {
		Data struct {
			Result T `json:"result"`
		} `json:"data"`
	}
	body, err := Get(endpoint + "?" + params.Encode())
	if err == nil {
		err = json.Unmarshal([]byte(body), &answer)
	}
	return answer.Data.Result, err
}

// AlertmanagerServer is a running Alertmanager.
type AlertmanagerServer struct {
	*Process

	Addr string // host:port
	URL  string
}

// Alertmanager starts an Alertmanager with a configuration in YAML, and waits until it is ready.
func Alertmanager(tb testing.TB, config string) *AlertmanagerServer {
	tb.Helper()
	addr := FreeAddr(tb)
	process := Start(tb, Tool(tb, "alertmanager"),
		"--config.file="+WriteFile(tb, "alertmanager.yml", config),
		"--web.listen-address="+addr,
		"--cluster.listen-address=",
		"--storage.path="+tb.TempDir())
	a := &AlertmanagerServer{Process: process, Addr: addr, URL: "http://" + addr}
	a.AwaitURL(tb, a.URL+"/-/ready")
	return a
}
