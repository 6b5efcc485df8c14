package dashboards

import (
	"slices"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// style is how a field is shown: the properties of an override. The SDK's typed
// options lack the table cells of Grafana 12, and overrides are untyped anyway.
type style []dashboard.DynamicConfigValue

func property(id string, value any) style { return style{{Id: id, Value: value}} }

// styles combines styles; of two that set one property, the later counts.
func styles(all ...style) style {
	var combined style
	for _, p := range slices.Concat(all...) {
		combined = append(combined.without(p.Id), p)
	}
	return combined
}

func (s style) without(id string) style {
	return slices.DeleteFunc(slices.Clone(s), func(p dashboard.DynamicConfigValue) bool { return p.Id == id })
}

// unit is one of Grafana's units.
type unit string

const (
	count        unit = "locale"
	fraction     unit = "none"
	ratio        unit = "percentunit"
	roughDollars unit = "currencyUSD" // $1.23M
	dollars      unit = "prefix:$"
	seconds      unit = "s"
	bytesIEC     unit = "bytes"
	celsius      unit = "celsius"
	watts        unit = "watt"
	hertz        unit = "hertz"
	perMinute    unit = "suffix:/min"
	timeAgo      unit = "dateTimeFromNow"
	place        unit = "prefix:#"
	gpuHours     unit = "suffix: GPU-h"
)

// decimals returns how many decimals the unit is shown with, or nil to leave that to Grafana.
func (u unit) decimals() *float64 {
	switch u {
	case ratio, celsius, watts:
		return new(0.0)
	case fraction, seconds, bytesIEC, gpuHours:
		return new(1.0)
	case dollars, roughDollars:
		return new(2.0)
	default:
		return nil
	}
}

func (u unit) style() style {
	if decimals := u.decimals(); decimals != nil {
		return styles(property("unit", u), property("decimals", decimals))
	}
	return property("unit", u)
}

func colored(color string) style {
	return property("color", dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &color})
}

func shadesOf(color string) style {
	return property("color", dashboard.FieldColor{Mode: dashboard.FieldColorModeIdShades, FixedColor: &color})
}

// step colours the values from its own up to the next step's.
type step struct {
	from  float64
	color string
}

func thresholds(base string, steps ...step) dashboard.ThresholdsConfig {
	config := dashboard.ThresholdsConfig{Mode: dashboard.ThresholdsModeAbsolute, Steps: []dashboard.Threshold{{Color: base}}}
	for _, s := range steps {
		config.Steps = append(config.Steps, dashboard.Threshold{Value: &s.from, Color: s.color})
	}
	return config
}

func graded(base string, steps ...step) style {
	return styles(
		property("color", dashboard.FieldColor{Mode: dashboard.FieldColorModeIdThresholds}),
		property("thresholds", thresholds(base, steps...)),
	)
}

// infinity is +Inf as the value of a word.
const infinity = "Infinity"

// word shows a value as a text, in a colour, or both.
type word struct{ value, text, color string }

func (w word) result() (result dashboard.ValueMappingResult) {
	if w.text != "" {
		result.Text = &w.text
	}
	if w.color != "" {
		result.Color = &w.color
	}
	return result
}

func mapped(mappings ...any) style { return property("mappings", mappings) }

func words(all ...word) any {
	options := map[string]dashboard.ValueMappingResult{}
	for _, w := range all {
		options[w.value] = w.result()
	}
	return dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: options}
}

// rewrite maps the texts that match a pattern; $1 stands for its first group.
func rewrite(pattern, text string) any {
	return dashboard.RegexMap{
		Type:    dashboard.MappingTypeRegexToText,
		Options: dashboard.DashboardRegexMapOptions{Pattern: pattern, Result: word{text: text}.result()},
	}
}

// missing maps what is null or NaN.
func missing(text, color string) any {
	return dashboard.SpecialValueMap{
		Type: dashboard.MappingTypeSpecialValue,
		Options: dashboard.DashboardSpecialValueMapOptions{
			Match:  dashboard.SpecialValueMatchNullAndNan,
			Result: word{text: text, color: color}.result(),
		},
	}
}

func cell(options map[string]any) style { return property("custom.cellOptions", options) }

func filledCell() style    { return cell(map[string]any{"type": "color-background", "mode": "basic"}) }
func coloredText() style   { return cell(map[string]any{"type": "color-text"}) }
func markupCell() style    { return cell(map[string]any{"type": "markdown"}) }
func centered() style      { return property("custom.align", "center") }
func wrapped() style       { return property("custom.wrapText", true) }
func hidden() style        { return property("custom.hideFrom.viz", true) }
func zeroToOne() style     { return styles(property("min", 0), property("max", 1)) }
func named(s string) style { return property("displayName", s) }

// gaugeCell shows a ratio as a bar beside its figure.
func gaugeCell(color string) style {
	return styles(cell(options{"type": "gauge", "mode": "basic", "valueDisplayMode": "text"}), zeroToOne(), colored(color))
}

// whenEmpty is the text of a cell without a value.
func whenEmpty(text string) style { return property("noValue", text) }

// badges shows each of some values as a word on its colour.
func badges(all ...word) style {
	return styles(filledCell(), centered(), colored(transparent), mapped(words(all...)))
}

func override(matcher string, options any, s style) dashboard.DashboardFieldConfigSourceOverrides {
	return dashboard.DashboardFieldConfigSourceOverrides{
		Matcher:    dashboard.MatcherConfig{Id: matcher, Options: options},
		Properties: s,
	}
}
