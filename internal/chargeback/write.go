package chargeback

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gputally/gputally/internal/terminal"
)

// shownGaps is how many gaps of a cluster a warning names.
const shownGaps = 3

// Write writes the bill. CSV has no room for its Warnings: the caller shows them.
func (b *Bill) Write(w io.Writer, format terminal.Format, t terminal.Terminal) error {
	switch format {
	case terminal.FormatJSON:
		return terminal.JSON(w, b.record())
	case terminal.FormatCSV:
		var omit []string
		for _, d := range allDimensions() {
			if !slices.Contains(b.By, d) {
				omit = append(omit, string(d))
			}
		}
		return terminal.CSV(w, b.record().Lines, terminal.CSVOptions{Omit: omit, Demo: b.Demo})
	default:
		p := terminal.NewPage(t)
		b.draw(p)
		return p.Flush(w)
	}
}

// Warnings says what part of the period is not billed.
func (b *Bill) Warnings() []string {
	var warnings []string
	for _, c := range b.Coverage {
		if len(c.Gaps) == 0 {
			continue
		}
		where := ""
		if c.Cluster != "" {
			where = " in cluster " + c.Cluster
		}
		longest := slices.SortedStableFunc(slices.Values(c.Gaps), func(a, b Gap) int { return cmp.Compare(b.Duration(), a.Duration()) })
		var gaps []string
		for _, gap := range longest[:min(len(longest), shownGaps)] {
			gaps = append(gaps, gap.describe())
		}
		if more := len(longest) - shownGaps; more > 0 {
			gaps = append(gaps, fmt.Sprintf("and %d more, which --output=json lists", more))
		}
		missed := b.Period.Duration() - c.Billed
		percent := max(100*missed.Seconds()/b.Period.Duration().Seconds(), 0.01)
		if c.Billed > 0 {
			percent = min(percent, 99.99)
		}
		warnings = append(warnings, fmt.Sprintf("Not billed%s: %s, or %.2f%% of the period: %s.",
			where, terminal.Duration(missed), percent, strings.Join(gaps, "; ")))
	}
	return warnings
}

func (g Gap) describe() string {
	reason := map[Reason]string{NoData: "no data", KubernetesDown: "Kubernetes unreadable", NoFleetSeries: "no GPUs reported"}[g.Reason]
	return fmt.Sprintf("%s for %s from %s", reason, terminal.Duration(g.Duration()), formatTime(g.From))
}

func (b *Bill) draw(p *terminal.Page) {
	if b.Demo {
		p.DemoMark()
	}
	total := b.Total().Total()
	p.Paragraph(terminal.Span{},
		terminal.Bold.Of(terminal.Dollars(total.Dollars)+" for "+terminal.Fixed(total.GPUHours, 1)+" GPU-hours"),
		terminal.Text(" "+b.Period.String()))
	if len(b.Lines) > 0 {
		b.drawTable(p, "Dollars", func(a Amount) string { return terminal.Fixed(a.Dollars, 2) })
		b.drawTable(p, "GPU-hours", func(a Amount) string { return terminal.Fixed(a.GPUHours, 1) })
	}
	if warnings := b.Warnings(); len(warnings) > 0 {
		p.Warnings(warnings)
		return
	}
	p.Line()
	p.Line(terminal.Dim.Of("There is data for the whole period."))
}

// tableRow is a line of the bill, or its total.
type tableRow struct {
	Line
	total bool
}

func (r tableRow) cell(text string) terminal.Span {
	if r.total {
		return terminal.Bold.Of(text)
	}
	return terminal.Text(text)
}

func (b *Bill) drawTable(p *terminal.Page, title string, format func(Amount) string) {
	var rows []tableRow
	for _, line := range b.Lines {
		rows = append(rows, tableRow{Line: line})
	}
	columns := b.keyColumns()
	for _, c := range []struct {
		title  string
		amount func(Usage) Amount
	}{
		{"ACTIVE", func(u Usage) Amount { return u.Active }},
		{"IDLE", func(u Usage) Amount { return u.Idle }},
		{"UNKNOWN", func(u Usage) Amount { return u.Unknown }},
		{"RESERVED", func(u Usage) Amount { return u.Reserved }},
		{"TOTAL", Usage.Total},
	} {
		columns = append(columns, terminal.Column[tableRow]{Title: c.title, Right: true, Cell: func(r tableRow) terminal.Span {
			if c.amount(r.Usage) == (Amount{}) {
				return terminal.Span{}
			}
			return r.cell(format(c.amount(r.Usage)))
		}})
	}
	p.Heading(title, "")
	terminal.Table(p, columns, append(rows, tableRow{Line{Usage: b.Total()}, true}))
}

// keyColumns name the lines. A workload's namespace and kind go with its name.
func (b *Bill) keyColumns() []terminal.Column[tableRow] {
	var columns []terminal.Column[tableRow]
	for _, d := range b.By {
		implied := d == ByCluster && len(b.By) > 1 && len(b.Coverage) == 1
		if d == byNamespace || d == byKind || implied {
			continue
		}
		first := len(columns) == 0
		columns = append(columns, terminal.Column[tableRow]{Title: strings.ToUpper(string(d)), Cell: func(r tableRow) terminal.Span {
			switch {
			case r.total && first:
				return r.cell("Total")
			case r.total:
				return terminal.Text(" ")
			case d == ByWorkload && r.Workload == "":
				return terminal.Dim.Of("(reserved)")
			case d == ByWorkload:
				return r.cell(r.Namespace + "/" + r.Workload)
			}
			return r.cell(r.value(d))
		}})
	}
	return columns
}
