package dcgm

import (
	"encoding/csv"
	"os"
	"testing"
)

func TestCountersFileTurnsOnEveryField(t *testing.T) {
	file, err := os.Open("../../deploy/dcgm-counters.csv")
	must(t, err)
	defer file.Close()
	// These are the settings with which dcgm-exporter reads it.
	reader := csv.NewReader(file)
	reader.Comment, reader.FieldsPerRecord = '#', 3
	rows, err := reader.ReadAll()
	must(t, err)
	on := map[field]bool{requestedLimit: true} // it only stands in for the enforced limit
	for _, row := range rows {
		if meaning, ok := spellings[row[0]]; ok {
			on[meaning.field] = true
		}
	}
	for f := range fieldCount {
		equal(t, fields[f].name, on[f], true)
		equal(t, "field of "+fields[f].name, spellings[fields[f].name].field, f)
	}
}
