package price

import (
	"regexp"
	"slices"

	"github.com/gputally/gputally/internal/textfile"
)

// columns says where the model and the price stand in a row of count cells.
type columns struct{ model, price, count int }

var (
	priceHeading  = regexp.MustCompile(`(?i)price|(\b|_)rate|cost|dollar|usd|eur|hour|preis|prix|\p{Sc}`)
	hourHeading   = regexp.MustCompile(`(?i)hour|/\s*h\b|hr\b`)
	perGPUHeading = regexp.MustCompile(`(?i)gpu|card`)
	periodHeading = regexp.MustCompile(`(?i)month|year|annual|week|da(y|ily)|minute|second|cents`)
	modelHeading  = regexp.MustCompile(`(?i)mod[eè]l`)
	cardHeading   = regexp.MustCompile(`(?i)gpu|card|accelerator|product|device|type|name`)
)

// columnsOf reads a row as a header. It is one if it names a model and a price.
func columnsOf(header row) (at columns, ok bool, err error) {
	var prices, others []int
	for i, cell := range header.cells {
		if priceHeading.MatchString(cell) {
			prices = append(prices, i)
		} else {
			others = append(others, i)
		}
	}
	models := matching(header, others, modelHeading)
	if len(models) == 0 {
		models = matching(header, others, cardHeading)
	}
	if len(models) == 0 || len(prices) == 0 {
		return columns{}, false, nil
	}
	for _, better := range []*regexp.Regexp{hourHeading, perGPUHeading} {
		if fewer := matching(header, prices, better); len(fewer) > 0 {
			prices = fewer
		}
	}
	switch heading := header.cells[prices[0]]; {
	case len(prices) > 1:
		err = textfile.Errorf(header.line, `both %q and %q could be the price; remove one, or call the right one "price per GPU hour"`, heading, header.cells[prices[1]])
	case periodHeading.MatchString(heading) && !hourHeading.MatchString(heading):
		err = textfile.Errorf(header.line, "the column %q is not in dollars per hour; convert it, and rename it", heading)
	}
	return columns{model: models[0], price: prices[0], count: len(header.cells)}, true, err
}

func matching(header row, candidates []int, heading *regexp.Regexp) []int {
	return slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !heading.MatchString(header.cells[i]) })
}
