// Package price says what one card costs for an hour.
package price

// Basis is where a rate comes from.
type Basis string

// The bases.
const (
	BasisBuiltin Basis = "builtin"
	BasisFile    Basis = "file"
	BasisDefault Basis = "default"
)

// Rate is the price of one card of a model.
type Rate struct {
	DollarsPerHour float64
	Basis          Basis
	Reference      string // the cloud instance behind a built-in rate: p5.48xlarge
	Calculation    string // how that gives the rate: $55.04 / 8 GPUs
}
