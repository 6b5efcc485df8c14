package terminal

import (
	"math"
	"slices"
)

// Column is a column of a table whose rows are of type Row.
type Column[Row any] struct {
	Title string
	Cell  func(Row) Span
	Right bool // aligned to the right, and never cut: a number
	Prose bool // cut at its end, and before any name is
	// Spare columns are dropped where the table is too wide, the highest
	// first, and whenever they are empty. The others are cut.
	Spare int
}

const (
	gutter = 2
	// A column is cut to longName before any is dropped, and never below shortName.
	longName  = 40
	shortName = 8
)

// laidColumn is a column with its cells, the title first.
type laidColumn struct {
	cells []Span
	width int
	right bool
	prose bool
	spare int
}

// Table adds rows to a page, within its width.
func Table[Row any](p *Page, columns []Column[Row], rows []Row) {
	var laid []*laidColumn
	for _, column := range columns {
		c := &laidColumn{cells: []Span{Dim.Of(column.Title)}, right: column.Right, prose: column.Prose, spare: column.Spare}
		for _, row := range rows {
			cell := column.Cell(row)
			c.width = max(c.width, Width(cell.text))
			if cell.text == "" {
				cell = Dim.Of("-")
			}
			c.cells = append(c.cells, cell)
		}
		if c.width > 0 || c.spare == 0 {
			c.width = max(c.width, Width(column.Title))
			laid = append(laid, c)
		}
	}
	if p.Width > 0 {
		laid = fitColumns(laid, p.Width)
	}
	for row := range len(rows) + 1 {
		var line []Span
		for _, c := range laid {
			cell := Span{shorten(c.cells[row].text, c.width, c.prose), c.cells[row].style}
			if padding := Blanks(c.width - Width(cell.text)); c.right {
				line = append(line, padding, cell, Blanks(gutter))
			} else {
				line = append(line, cell, padding, Blanks(gutter))
			}
		}
		p.Line(line...)
	}
}

func fitColumns(columns []*laidColumn, width int) []*laidColumn {
	for widthOf(columns, longName) > width {
		sparest := slices.MaxFunc(columns, func(a, b *laidColumn) int { return a.spare - b.spare })
		if sparest.spare == 0 {
			break
		}
		columns = slices.DeleteFunc(columns, func(c *laidColumn) bool { return c == sparest })
	}
	for _, c := range columns {
		if c.prose {
			c.width = max(c.width-max(widthOf(columns, math.MaxInt)-width, 0), c.cutTo(longName))
		}
	}
	limit := width
	for limit > shortName && widthOf(columns, limit) > width {
		limit--
	}
	for _, c := range columns {
		c.width = c.cutTo(limit)
	}
	return columns
}

// widthOf returns the width of a table whose texts are cut to limit.
func widthOf(columns []*laidColumn, limit int) int {
	total := -gutter
	for _, c := range columns {
		total += c.cutTo(limit) + gutter
	}
	return total
}

func (c *laidColumn) cutTo(limit int) int {
	if c.right {
		return c.width
	}
	return min(c.width, limit)
}
