package health

import (
	"slices"
	"time"

	"github.com/gputally/gputally/internal/fleet"
)

// The bits of DCGM's clock event mask that mean trouble.
const (
	hardwareSlowdown = 0x8
	softwareThermal  = 0x20
	hardwareThermal  = 0x40
	powerBrake       = 0x80
)

var (
	fatalXIDs       = []int{46, 48, 62, 64, 74, 79, 95, 110, 119, 120, 140, 143}
	applicationXIDs = []int{13, 31, 43, 45, 68}
)

// Findings returns what is wrong with a card. unowned is the activity on it
// that no pod could be the cause of.
func (t Thresholds) Findings(r *fleet.Reading, unowned fleet.Value, now time.Time) []Finding {
	var findings []Finding
	add := func(kind Kind, caution, warning, critical bool) {
		if severity := worst(caution, warning, critical); severity != "" {
			findings = append(findings, Finding{Kind: kind, Severity: severity})
		}
	}
	events := uint64(r.ClockEvents.Number)

	add(Temperature, reaches(r.Temperature, t.TemperatureCaution),
		reaches(r.Temperature, t.TemperatureWarning), reaches(r.Temperature, t.TemperatureCritical))
	add(ThermalThrottle, events&softwareThermal != 0, false, events&hardwareThermal != 0)
	add(PowerBrake, false, events&powerBrake != 0, false)
	add(HWSlowdown, false, events&hardwareSlowdown != 0, false)
	add(PowerLimited, exceedsPart(r.Power, t.PowerLimited, r.PowerLimit), false, false)
	add(MemoryFull, exceedsPart(r.MemoryUsed, t.MemoryFull, r.MemoryTotal), false, false)
	add(ECCCorrected, false, reaches(r.ECCCorrected, t.ECCCorrected), false)
	add(ECCUncorrected, false, reaches(r.ECCUncorrected, 1), reaches(r.ECCUncorrectedNew, 1))
	add(RowRemap, false, r.RowRemapPending, r.RowRemapFailed)
	add(UnownedActivity, false, unowned.Known && unowned.Number > t.UnownedActivity, false)

	for _, xid := range r.XIDs {
		if severity := t.xidSeverity(xid, now); severity != "" {
			findings = append(findings, Finding{Kind: XID, Severity: severity, Code: xid.Code})
		}
	}
	return findings
}

// xidSeverity lets all but fatal codes lapse, because the exporter repeats a
// card's last code until it is restarted.
func (t Thresholds) xidSeverity(xid fleet.XID, now time.Time) Severity {
	application := slices.Contains(applicationXIDs, xid.Code)
	recent := now.Sub(xid.FirstSeen) < t.XIDWarningFor
	return worst(application && xid.Current, !application && recent, slices.Contains(fatalXIDs, xid.Code))
}

func worst(caution, warning, critical bool) Severity {
	switch {
	case critical:
		return SeverityCritical
	case warning:
		return SeverityWarning
	case caution:
		return SeverityCaution
	}
	return ""
}

func reaches(v fleet.Value, limit float64) bool { return v.Known && v.Number >= limit }

func exceedsPart(v fleet.Value, part float64, whole fleet.Value) bool {
	return v.Known && whole.Number > 0 && v.Number > part*whole.Number
}
