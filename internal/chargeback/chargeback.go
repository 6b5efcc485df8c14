// Package chargeback turns the history that Prometheus keeps of gputally into a bill.
//
// It first reads when each exporter was scraped, and picks one per cluster for
// every moment. It then asks for the sum of just those scrapes. Unlike a range
// query, this bills no series for the five minutes in which Prometheus looks
// back past its end, and misses nothing between steps.
package chargeback

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gputally/gputally/internal/promapi"
)

const (
	// A bill is worked out a day at a time, which keeps each query small.
	chunk           = 24 * time.Hour
	parallelQueries = 4
)

// Request says what to bill.
type Request struct {
	Period   Period
	By       []Dimension
	Selector string // label matchers, as promapi.ParseSelector returns them
}

// Bill is what was used in a period.
type Bill struct {
	Request
	Lines    []Line // the costliest first
	Coverage []Coverage
	Demo     bool // some of the data is made up
}

// Line is the usage of one project, pool, model or workload.
type Line struct {
	Key
	Usage
}

// Usage is GPU time by what it was spent on.
type Usage struct{ Active, Idle, Unknown, Reserved Amount }

// Amount is GPU time and its cost.
type Amount struct{ GPUHours, Dollars float64 }

func (a Amount) plus(b Amount) Amount { return Amount{a.GPUHours + b.GPUHours, a.Dollars + b.Dollars} }

func (u Usage) plus(v Usage) Usage {
	return Usage{u.Active.plus(v.Active), u.Idle.plus(v.Idle), u.Unknown.plus(v.Unknown), u.Reserved.plus(v.Reserved)}
}

// Total returns all that is billed.
func (u Usage) Total() Amount { return u.Active.plus(u.Idle).plus(u.Unknown).plus(u.Reserved) }

// Total returns the sum of all lines.
func (b *Bill) Total() Usage {
	var total Usage
	for _, line := range b.Lines {
		total = total.plus(line.Usage)
	}
	return total
}

// part is the bill of one chunk of the period.
type part struct {
	usage map[Key]Usage
	spans map[string]*clusterSpans
	demo  bool
}

// Compute works out a bill. It fails rather than bill from a partial answer.
func Compute(ctx context.Context, client *promapi.Client, request Request) (*Bill, error) {
	chunks := request.Period.split(chunk)
	parts := make([]part, len(chunks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for i, period := range chunks {
		group.Go(func() (err error) {
			parts[i], err = history{client, request}.bill(ctx, period)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	bill := join(request, parts)
	if len(bill.Coverage) == 0 {
		return nil, fmt.Errorf("%s has no data of gputally %s; check the period, --prometheus.selector and the server's retention", client, request.Period)
	}
	return bill, nil
}

func join(request Request, parts []part) *Bill {
	bill := &Bill{Request: request}
	usage, spans := map[Key]Usage{}, map[string]clusterSpans{}
	for _, p := range parts {
		bill.Demo = bill.Demo || p.demo
		for key, used := range p.usage {
			usage[key] = usage[key].plus(used)
		}
		for cluster, more := range p.spans {
			spans[cluster] = spans[cluster].and(*more)
		}
	}
	for key, used := range usage {
		bill.Lines = append(bill.Lines, Line{key, used})
	}
	slices.SortFunc(bill.Lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(b.Total().Dollars, a.Total().Dollars), slices.Compare(a.values(), b.values()))
	})
	for _, cluster := range slices.Sorted(maps.Keys(spans)) {
		bill.Coverage = append(bill.Coverage, spans[cluster].coverage(cluster, request.Period))
	}
	return bill
}
