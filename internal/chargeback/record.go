package chargeback

import (
	"slices"
	"time"

	"github.com/gputally/gputally/internal/terminal"
)

// billRecord is a bill as JSON shows it; CSV shows its lines.
type billRecord struct {
	From     time.Time        `json:"from"`
	To       time.Time        `json:"to"`
	By       []Dimension      `json:"by"`
	Demo     bool             `json:"demo"`
	Lines    []lineRecord     `json:"lines"`
	Total    usageRecord      `json:"total"`
	Coverage []coverageRecord `json:"coverage"`
}

// lineRecord has only the dimensions by which the bill is split.
type lineRecord struct {
	Cluster   *string `json:"cluster,omitempty"`
	Project   *string `json:"project,omitempty"`
	Pool      *string `json:"pool,omitempty"`
	Model     *string `json:"model,omitempty"`
	Namespace *string `json:"namespace,omitempty"`
	Kind      *string `json:"kind,omitempty"`
	Workload  *string `json:"workload,omitempty"`
	usageRecord
}

type usageRecord struct {
	ActiveHours     float64 `json:"active_gpu_hours"`
	IdleHours       float64 `json:"idle_gpu_hours"`
	UnknownHours    float64 `json:"unknown_gpu_hours"`
	ReservedHours   float64 `json:"reserved_gpu_hours"`
	TotalHours      float64 `json:"total_gpu_hours"`
	ActiveDollars   float64 `json:"active_dollars"`
	IdleDollars     float64 `json:"idle_dollars"`
	UnknownDollars  float64 `json:"unknown_dollars"`
	ReservedDollars float64 `json:"reserved_dollars"`
	TotalDollars    float64 `json:"total_dollars"`
}

type coverageRecord struct {
	Cluster string      `json:"cluster"`
	Ratio   float64     `json:"billed_ratio"`
	Gaps    []gapRecord `json:"gaps"`
}

type gapRecord struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Seconds float64   `json:"seconds"`
	Reason  Reason    `json:"reason"`
}

func (b *Bill) record() billRecord {
	r := billRecord{From: b.Period.From, To: b.Period.To, By: b.By, Demo: b.Demo, Lines: []lineRecord{}, Total: b.Total().record()}
	for _, line := range b.Lines {
		field := func(d Dimension) *string {
			if !slices.Contains(b.By, d) {
				return nil
			}
			return new(line.value(d))
		}
		r.Lines = append(r.Lines, lineRecord{
			field(ByCluster), field(ByProject), field(ByPool), field(ByModel), field(byNamespace), field(byKind), field(ByWorkload), line.record(),
		})
	}
	for _, c := range b.Coverage {
		gaps := []gapRecord{}
		for _, gap := range c.Gaps {
			gaps = append(gaps, gapRecord{gap.From, gap.To, gap.Duration().Seconds(), gap.Reason})
		}
		r.Coverage = append(r.Coverage, coverageRecord{c.Cluster, terminal.Round(c.Billed.Seconds() / b.Period.Duration().Seconds()), gaps})
	}
	return r
}

func (u Usage) record() usageRecord {
	round := terminal.Round
	return usageRecord{
		round(u.Active.GPUHours), round(u.Idle.GPUHours), round(u.Unknown.GPUHours), round(u.Reserved.GPUHours), round(u.Total().GPUHours),
		round(u.Active.Dollars), round(u.Idle.Dollars), round(u.Unknown.Dollars), round(u.Reserved.Dollars), round(u.Total().Dollars),
	}
}
