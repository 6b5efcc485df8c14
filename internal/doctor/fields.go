package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gputally/gputally/internal/dcgm"
	"github.com/gputally/gputally/internal/ledger"
)

// need is some DCGM fields, any of which will do, with what is lost without them.
type need struct {
	status Status
	fields []string // without their prefix
	loss   string
}

const fieldPrefix = "DCGM_FI_"

// needs leaves XIDs out: a new exporter serves none while there is no error.
func needs() []need {
	return []need{
		{Fail, []string{"DEV_GPU_UTIL", "PROF_GR_ENGINE_ACTIVE", "PROF_SM_ACTIVE"}, "no unit can be told to be active or idle"},
		{Warn, []string{"DEV_GPU_TEMP"}, "hot cards go unseen"},
		{Warn, []string{"DEV_FB_USED"}, "memory in use is unknown"},
		{Note, []string{"PROF_SM_ACTIVE"}, "a job that hangs or uses a sliver of a card can read as busy"},
		{Note, []string{"DEV_ENC_UTIL", "DEV_DEC_UTIL"}, "a job that only encodes or decodes video can read as idle"},
		{Note, []string{"DEV_ECC_DBE_VOL_TOTAL", "DEV_ECC_DBE_AGG_TOTAL"}, "uncorrected memory errors go unseen"},
		{Note, []string{"DEV_ECC_SBE_AGG_TOTAL"}, "wearing memory goes unseen"},
		{Note, []string{"DEV_ROW_REMAP_PENDING", "DEV_RETIRED_PENDING"}, "a card that needs a reset goes unseen"},
		{Note, []string{"DEV_CLOCK_THROTTLE_REASONS"}, "throttling and power brakes go unseen"},
		{Note, []string{"DEV_POWER_USAGE"}, "power draw is unknown"},
		{Note, []string{"DEV_ENFORCED_POWER_LIMIT", "DEV_POWER_MGMT_LIMIT"}, "cards at their power limit go unseen"},
		{Note, []string{"DEV_TOTAL_ENERGY_CONSUMPTION"}, "an exporter that freezes goes unseen"},
	}
}

func (n need) metBy(served dcgm.Served) bool {
	return slices.ContainsFunc(served.Fields, func(field string) bool { return slices.Contains(n.fields, strings.TrimPrefix(field, fieldPrefix)) })
}

func (e Exporters) fieldChecks(nodes []*ledger.Node) []Check {
	var checks []Check
	for _, n := range needs() {
		var lacking []string
		for _, node := range nodes {
			if !n.metBy(e.Served[node.Name]) {
				lacking = append(lacking, node.Name)
			}
		}
		switch {
		case len(lacking) == len(nodes):
			checks = append(checks, Check{Status: n.status, Message: fmt.Sprintf("%s%s is off: %s", fieldPrefix, n.fields[0], n.loss)})
		case len(lacking) > 0 && n.status != Note: // cards differ in what they can report
			checks = append(checks, Check{Status: Warn, Message: fmt.Sprintf("%s%s is off on %s: %s", fieldPrefix, n.fields[0], some(lacking), n.loss)})
		}
	}
	if len(checks) == 0 {
		return []Check{ok("every field that gputally needs is served")}
	}
	checks[len(checks)-1].Remedy = "to turn these fields on, give dcgm-exporter the counters file deploy/dcgm-counters.csv of gputally (docs/telemetry.md)"
	return checks
}
