package dcgm

import "math"

// field is one quantity that DCGM reports, however it is spelled.
type field uint8

const (
	// The activity fields, best first, and the video engines: these show work.
	smActive field = iota
	graphicsActive
	utilization
	encoder
	decoder

	// The other fields that a MIG instance has for itself.
	dramActive
	memoryCopy
	memoryUsed
	memoryFree
	memoryReserved
	memoryTotal

	// The card's fields, which every instance repeats.
	temperature
	power
	enforcedLimit
	requestedLimit
	smClock
	clockEvents
	eccCorrected
	eccUncorrected
	eccUncorrectedNew
	rowsCorrectable
	rowsUncorrectable
	remapPending
	retirementPending
	remapFailed
	energy
	xid

	fieldCount
	workFields  = decoder + 1
	usageFields = memoryTotal + 1
)

func (f field) showsWork() bool { return f < workFields }

// hasPast reports whether more than the latest value of f matters.
func (f field) hasPast() bool { return f.showsWork() || f == energy || f == xid }

// canBePerPod reports whether an exporter can give each pod its own value of f.
func (f field) canBePerPod() bool { return f == utilization || f == memoryUsed }

// unit is how a series states its value.
type unit uint8

const (
	base unit = iota
	percent
	ratioOrPercent // DCGM 4.6 serves percent under the name of a ratio
	profilingRatio
	mebibytes
	megahertz
	millijoules
	countByCode // the value counts errors, and a label gives their code
)

// spelling is what the name of a series means.
type spelling struct {
	field field
	unit  unit
}

// spellings holds every name that is read: the names up to exporter 4.8, those
// from 4.9 on, and those of the 1.x compatibility counters.
var spellings = map[string]spelling{
	"DCGM_FI_PROF_SM_ACTIVE":            {smActive, profilingRatio},
	"DCGM_FI_PROF_SM_UTIL_RATIO":        {smActive, profilingRatio},
	"dcgm_fi_prof_sm_active":            {smActive, profilingRatio},
	"DCGM_FI_PROF_GR_ENGINE_ACTIVE":     {graphicsActive, profilingRatio},
	"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO": {graphicsActive, profilingRatio},
	"dcgm_fi_prof_gr_engine_active":     {graphicsActive, profilingRatio},
	"DCGM_FI_DEV_GPU_UTIL":              {utilization, percent},
	"DCGM_FI_DEV_GPU_UTIL_RATIO":        {utilization, ratioOrPercent},
	"dcgm_gpu_utilization":              {utilization, percent},
	"DCGM_FI_DEV_ENC_UTIL":              {encoder, percent},
	"DCGM_FI_DEV_ENC_UTIL_RATIO":        {encoder, base},
	"dcgm_enc_utilization":              {encoder, percent},
	"DCGM_FI_DEV_DEC_UTIL":              {decoder, percent},
	"DCGM_FI_DEV_DEC_UTIL_RATIO":        {decoder, base},
	"dcgm_dec_utilization":              {decoder, percent},

	"DCGM_FI_PROF_DRAM_ACTIVE":      {dramActive, profilingRatio},
	"DCGM_FI_PROF_DRAM_UTIL_RATIO":  {dramActive, profilingRatio},
	"dcgm_fi_prof_dram_active":      {dramActive, profilingRatio},
	"DCGM_FI_DEV_MEM_COPY_UTIL":     {memoryCopy, percent},
	"DCGM_FI_DEV_MEMORY_UTIL_RATIO": {memoryCopy, base},
	"dcgm_mem_copy_utilization":     {memoryCopy, percent},
	"DCGM_FI_DEV_FB_USED":           {memoryUsed, mebibytes},
	"DCGM_FI_DEV_FB_USED_BYTES":     {memoryUsed, base},
	"dcgm_fb_used":                  {memoryUsed, mebibytes},
	"DCGM_FI_DEV_FB_FREE":           {memoryFree, mebibytes},
	"DCGM_FI_DEV_FB_FREE_BYTES":     {memoryFree, base},
	"dcgm_fb_free":                  {memoryFree, mebibytes},
	"DCGM_FI_DEV_FB_RESERVED":       {memoryReserved, mebibytes},
	"DCGM_FI_DEV_FB_RESERVED_BYTES": {memoryReserved, base},
	"DCGM_FI_DEV_FB_TOTAL":          {memoryTotal, mebibytes},
	"DCGM_FI_DEV_FB_CAPACITY_BYTES": {memoryTotal, base},

	"DCGM_FI_DEV_GPU_TEMP":                          {temperature, base},
	"DCGM_FI_DEV_GPU_TEMP_CELSIUS":                  {temperature, base},
	"dcgm_gpu_temp":                                 {temperature, base},
	"DCGM_FI_DEV_POWER_USAGE":                       {power, base},
	"DCGM_FI_DEV_BOARD_POWER_WATTS":                 {power, base},
	"dcgm_power_usage":                              {power, base},
	"DCGM_FI_DEV_ENFORCED_POWER_LIMIT":              {enforcedLimit, base},
	"DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS":  {enforcedLimit, base},
	"DCGM_FI_DEV_POWER_MGMT_LIMIT":                  {requestedLimit, base},
	"DCGM_FI_DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS": {requestedLimit, base},
	"DCGM_FI_DEV_SM_CLOCK":                          {smClock, megahertz},
	"DCGM_FI_DEV_SM_CLOCK_HERTZ":                    {smClock, base},
	"dcgm_sm_clock":                                 {smClock, megahertz},
	"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS":            {clockEvents, base},
	"DCGM_FI_DEV_CLOCKS_EVENT_REASONS":              {clockEvents, base},
	"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION":          {energy, millijoules},
	"DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL":           {energy, base},
	"dcgm_total_energy_consumption":                 {energy, millijoules},

	"DCGM_FI_DEV_ECC_SBE_AGG_TOTAL":             {eccCorrected, base},
	"dcgm_ecc_sbe_aggregate_total":              {eccCorrected, base},
	"DCGM_FI_DEV_ECC_DBE_AGG_TOTAL":             {eccUncorrected, base},
	"dcgm_ecc_dbe_aggregate_total":              {eccUncorrected, base},
	"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL":             {eccUncorrectedNew, base},
	"dcgm_ecc_dbe_volatile_total":               {eccUncorrectedNew, base},
	"DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS":     {rowsCorrectable, base},
	"DCGM_FI_DEV_ROW_REMAP_CORRECTABLE_TOTAL":   {rowsCorrectable, base},
	"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS":   {rowsUncorrectable, base},
	"DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL": {rowsUncorrectable, base},
	"DCGM_FI_DEV_ROW_REMAP_PENDING":             {remapPending, base},
	"DCGM_FI_DEV_RETIRED_PENDING":               {retirementPending, base},
	"DCGM_FI_DEV_PAGE_RETIRED_PENDING":          {retirementPending, base},
	"dcgm_retired_pages_pending":                {retirementPending, base},
	"DCGM_FI_DEV_ROW_REMAP_FAILURE":             {remapFailed, base},
	"DCGM_FI_DEV_ROW_REMAP_FAILED":              {remapFailed, base},
	"DCGM_FI_DEV_XID_ERRORS":                    {xid, base},
	"DCGM_FI_DEV_XID_ERROR":                     {xid, base},
	"dcgm_xid_errors":                           {xid, base},
	"DCGM_EXP_XID_ERRORS_COUNT":                 {xid, countByCode},
}

const (
	mostBytes = 1 << 44
	mostCount = math.MaxUint32 - 1
	mostWatts = 5000
	mostOfPod = 10 // a pod's utilization is a sum over its processes, so it can pass 1
)

// fields gives each field its best-known name and the values, in base units,
// that a card can have. Anything else is garbage.
var fields = [fieldCount]struct {
	name        string
	least, most float64
}{
	smActive:          {"DCGM_FI_PROF_SM_ACTIVE", 0, 1},
	graphicsActive:    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", 0, 1},
	utilization:       {"DCGM_FI_DEV_GPU_UTIL", 0, 1},
	encoder:           {"DCGM_FI_DEV_ENC_UTIL", 0, 1},
	decoder:           {"DCGM_FI_DEV_DEC_UTIL", 0, 1},
	dramActive:        {"DCGM_FI_PROF_DRAM_ACTIVE", 0, 1},
	memoryCopy:        {"DCGM_FI_DEV_MEM_COPY_UTIL", 0, 1},
	memoryUsed:        {"DCGM_FI_DEV_FB_USED", 0, mostBytes},
	memoryFree:        {"DCGM_FI_DEV_FB_FREE", 0, mostBytes},
	memoryReserved:    {"DCGM_FI_DEV_FB_RESERVED", 0, mostBytes},
	memoryTotal:       {"DCGM_FI_DEV_FB_TOTAL", 1, mostBytes},
	temperature:       {"DCGM_FI_DEV_GPU_TEMP", 1, 150},
	power:             {"DCGM_FI_DEV_POWER_USAGE", 0, mostWatts},
	enforcedLimit:     {"DCGM_FI_DEV_ENFORCED_POWER_LIMIT", 1, mostWatts},
	requestedLimit:    {"DCGM_FI_DEV_POWER_MGMT_LIMIT", 1, mostWatts},
	smClock:           {"DCGM_FI_DEV_SM_CLOCK", 0, 1e10},
	clockEvents:       {"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", 0, math.MaxUint16},
	eccCorrected:      {"DCGM_FI_DEV_ECC_SBE_AGG_TOTAL", 0, mostCount},
	eccUncorrected:    {"DCGM_FI_DEV_ECC_DBE_AGG_TOTAL", 0, mostCount},
	eccUncorrectedNew: {"DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", 0, mostCount},
	rowsCorrectable:   {"DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", 0, mostCount},
	rowsUncorrectable: {"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", 0, mostCount},
	remapPending:      {"DCGM_FI_DEV_ROW_REMAP_PENDING", 0, 1},
	retirementPending: {"DCGM_FI_DEV_RETIRED_PENDING", 0, 1},
	remapFailed:       {"DCGM_FI_DEV_ROW_REMAP_FAILURE", 0, 1},
	energy:            {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", 1e-3, 1e13}, // a card without the counter reports 0
	xid:               {"DCGM_FI_DEV_XID_ERRORS", 0, 999},
}

// reading converts the value of a series to base units. It is NaN where the
// value is a blank or garbage.
func (s spelling) reading(value float64, from *series) float64 {
	if isBlank(value) {
		return math.NaN()
	}
	switch {
	case s.unit == percent, s.unit == ratioOrPercent && value > 1:
		value /= 100
	case s.unit == profilingRatio && value <= 2:
		value = min(value, 1) // a busy MIG instance overshoots
	case s.unit == mebibytes:
		value *= 1 << 20
	case s.unit == megahertz:
		value *= 1e6
	case s.unit == millijoules:
		value /= 1000
	case s.unit == countByCode && value > 0:
		value = float64(from.code)
	case s.unit == countByCode:
		return math.NaN()
	}
	most := fields[s.field].most
	if s.field == utilization && from.perPod {
		most = mostOfPod
	}
	if value < fields[s.field].least || value > most {
		return math.NaN()
	}
	return math.Abs(value) // -0 is 0
}

// isBlank reports whether value is one of the markers with which DCGM says
// blank, not found, not supported or not permitted. Those of 64-bit integers
// are beyond every field's range.
func isBlank(value float64) bool {
	const int32Blank, floatBlank = 0x7ffffff0, 1 << 47
	return value >= int32Blank && value <= int32Blank+3 || value >= floatBlank && value <= floatBlank+3
}
