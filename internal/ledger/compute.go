package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/health"
	"github.com/gputally/gputally/internal/price"
)

// Input is all that a ledger is computed from.
type Input struct {
	Snapshot  *fleet.Snapshot
	Telemetry *fleet.Telemetry
	Prices    *price.Table
	Health    health.Thresholds
	Now       time.Time

	// Previous, which may be nil, tells which cards were held a moment ago.
	Previous *Ledger
}

// Compute returns the ledger of one moment.
func Compute(in Input) *Ledger {
	l := &Ledger{
		Time:          in.Now,
		Window:        in.Telemetry.Window,
		ObservedSince: in.Telemetry.ObservedSince,
		Sources:       slices.Clone(in.Snapshot.Sources),
		Rates:         map[string]price.Rate{},
	}
	if in.Telemetry.Status != nil {
		l.Sources = append(l.Sources, *in.Telemetry.Status)
	}

	owners := l.openWorkloads(in.Snapshot)
	for _, node := range in.Snapshot.Nodes {
		readings := in.Telemetry.Nodes[node.Name]
		if !node.HasGPUs() && len(readings) == 0 {
			continue
		}
		j := join{
			Node:   &Node{Node: node},
			judge:  l.judgeOf(node),
			owners: owners,
		}
		j.enter(readings)
		j.assess(in.Health, in.Previous.node(node.Name))
		l.Nodes = append(l.Nodes, j.Node)
	}

	l.openPools(in.Snapshot)
	l.dealFreeUnits()
	l.post(in.Prices)
	l.closeWorkloads()
	l.diagnose(in.Snapshot)
	l.countSegments()
	return l
}

// Total sums the books that match.
func (l *Ledger) Total(matches func(Account) bool) Amount {
	var total Amount
	for _, book := range l.Books {
		if matches(book.Account) {
			total.Add(book.Amount)
		}
	}
	return total
}

// SourceDown reports whether a source that is in use cannot be read.
func (l *Ledger) SourceDown(source fleet.Source) bool {
	return slices.ContainsFunc(l.Sources, func(s fleet.SourceStatus) bool { return s.Source == source && !s.Up })
}

func (l *Ledger) node(name string) *Node {
	if l == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(l.Nodes, name, func(n *Node, name string) int { return cmp.Compare(n.Name, name) })
	if !found {
		return nil
	}
	return l.Nodes[i]
}

// post prices every entry, and files it with its card, its workload and the books.
func (l *Ledger) post(prices *price.Table) {
	rate := func(model string) float64 {
		r, known := l.Rates[model]
		if !known {
			r = prices.Rate(model)
			l.Rates[model] = r
		}
		return r.DollarsPerHour
	}
	books := bookkeeper{}
	for _, node := range l.Nodes {
		node.Entries = merged(node.Entries)
		for _, card := range node.Cards {
			books.add(Account{State: Free, Mode: card.Mode, Model: card.Model},
				Amount{BusyGPUs: card.Activity.Number * card.measured, MeasuredGPUs: card.measured})
		}
		for _, e := range node.Entries {
			e.Cost = e.GPUs * rate(e.Model)
			books.add(e.Account, e.Amount)
			if e.Card != nil {
				e.Card.Entries = append(e.Card.Entries, e)
			}
			if e.Workload != nil {
				e.Workload.Entries = append(e.Workload.Entries, e)
				// What a holder explains of its card's activity moves to the holder's account.
				books.add(Account{State: Free, Mode: e.Mode, Model: e.Model},
					Amount{BusyGPUs: -e.BusyGPUs, MeasuredGPUs: -e.MeasuredGPUs})
			}
		}
	}
	l.Books = books.close()
}

// merged joins the entries of a node that differ in nothing but their amounts.
func merged(entries []*Entry) []*Entry {
	kept := entries[:0]
	for _, e := range entries {
		i := slices.IndexFunc(kept, func(k *Entry) bool {
			return k.Pod == e.Pod && k.Card == e.Card && k.Instance == e.Instance &&
				k.Profile == e.Profile && k.Resource == e.Resource && k.Account == e.Account
		})
		if i < 0 {
			kept = append(kept, e)
			continue
		}
		kept[i].Add(e.Amount)
		kept[i].ReservedCores.Number += e.ReservedCores.Number
		kept[i].ReservedMemory.Number += e.ReservedMemory.Number
	}
	return kept
}

// dust is what is left of an amount that has been added and taken away again.
const dust = 1e-9

type bookkeeper map[Account]*Amount

func (b bookkeeper) add(account Account, amount Amount) {
	if b[account] == nil {
		b[account] = &Amount{}
	}
	b[account].Add(amount)
}

func (b bookkeeper) close() []Book {
	books := make([]Book, 0, len(b))
	for _, account := range slices.SortedFunc(maps.Keys(b), Account.Compare) {
		amount := *b[account]
		if amount.MeasuredGPUs < dust {
			amount.MeasuredGPUs, amount.BusyGPUs = 0, 0
		}
		if amount.BusyGPUs < dust {
			amount.BusyGPUs = 0
		}
		if amount != (Amount{}) {
			books = append(books, Book{account, amount})
		}
	}
	return books
}

// Compare orders accounts.
func (a Account) Compare(b Account) int {
	return cmp.Or(
		cmp.Compare(a.Project, b.Project), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Model, b.Model),
		cmp.Compare(a.Mode, b.Mode), cmp.Compare(a.State, b.State), cmp.Compare(a.Claim, b.Claim),
	)
}
