package price

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/gputally/gputally/internal/textfile"
)

// readYAML reads "model: price" lines or a list of records, either of which may stand under "prices:".
func readYAML(text []byte) ([]entry, error) {
	root, err := textfile.YAML(text)
	if err != nil {
		return nil, err
	}
	if root.Kind == yaml.MappingNode && len(root.Content) == 2 && root.Content[0].Value == "prices" {
		root = root.Content[1]
	}
	switch root.Kind {
	case yaml.MappingNode:
		return readPairs(root)
	case yaml.SequenceNode:
		return readRecords(root)
	default:
		return nil, errNoPrices
	}
}

func readPairs(mapping *yaml.Node) ([]entry, error) {
	var entries []entry
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], textfile.Resolve(pair[1])
		if value.Kind != yaml.ScalarNode {
			return nil, textfile.Errorf(key.Line, `%q must be followed by one price, as in "H100: 6.88"`, key.Value)
		}
		entries = append(entries, entry{line: key.Line, model: key.Value, price: value.Value})
	}
	return entries, nil
}

// readRecords reads each record as a row under a header of its keys.
func readRecords(list *yaml.Node) ([]entry, error) {
	var entries []entry
	for _, record := range list.Content {
		header, values := row{line: record.Line}, row{line: record.Line}
		if record.Kind == yaml.MappingNode {
			for pair := range slices.Chunk(record.Content, 2) {
				header.cells = append(header.cells, pair[0].Value)
				values.cells = append(values.cells, textfile.Resolve(pair[1]).Value)
			}
		}
		at, ok, err := columnsOf(header)
		if err != nil {
			return nil, err
		}
		if !ok {
			return nil, textfile.Errorf(record.Line, `each item of a list needs a model and a price, as in "- {model: H100, price: 6.88}"`)
		}
		entries = append(entries, values.entry(at))
	}
	return entries, nil
}
