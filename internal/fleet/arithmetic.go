package fleet

// MaxAmount is where sums of resources stop growing, so that an absurd request
// stays absurd and does not wrap around. It is 8 PiB of memory.
const MaxAmount = 1 << 53

// AddTimes adds count times each amount of other, up to MaxAmount.
func (r Resources) AddTimes(other Resources, count int) {
	if count <= 0 {
		return
	}
	for name, amount := range other {
		switch {
		case amount <= 0:
		case amount > (MaxAmount-r[name])/int64(count):
			r[name] = MaxAmount
		default:
			r[name] += amount * int64(count)
		}
	}
}

// Above returns the amounts by which r exceeds other; nil if there are none.
func (r Resources) Above(other Resources) Resources {
	var above Resources
	for name, amount := range r {
		if amount > other[name] {
			if above == nil {
				above = Resources{}
			}
			above[name] = amount - other[name]
		}
	}
	return above
}
