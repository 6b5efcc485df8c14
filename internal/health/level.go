// Package health turns a card's telemetry into findings and a level.
package health

// Level is the health of a card.
type Level int

// The levels. Their numbers are exported as they are.
const (
	Unknown Level = iota
	Excellent
	Good
	Bad
	Poor
	Warning
	Critical
)

func (l Level) String() string {
	return [...]string{"unknown", "excellent", "good", "bad", "poor", "warning", "critical"}[l]
}

// Severity is the weight of a finding.
type Severity string

// The severities. A caution changes no level.
const (
	SeverityCaution  Severity = "caution"
	SeverityWarning  Severity = "warning"
	SeverityCritical Severity = "critical"
)

// Kind is what a finding is about.
type Kind string

// The kinds of finding.
const (
	Temperature     Kind = "temperature"
	ThermalThrottle Kind = "thermal_throttle"
	PowerBrake      Kind = "power_brake"
	HWSlowdown      Kind = "hw_slowdown"
	PowerLimited    Kind = "power_limited"
	MemoryFull      Kind = "memory_full"
	ECCCorrected    Kind = "ecc_corrected"
	ECCUncorrected  Kind = "ecc_uncorrected"
	RowRemap        Kind = "row_remap"
	XID             Kind = "xid"
	UnownedActivity Kind = "unowned_activity"
)

// Finding is something wrong with a card.
type Finding struct {
	Kind     Kind
	Severity Severity
	Code     int // the XID; 0 for every other kind
}
