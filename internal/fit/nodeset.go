package fit

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// bitmap has a bit for each node, by its place in the snapshot.
type bitmap []uint64

func newBitmap(nodes int) bitmap { return make(bitmap, (nodes+63)/64) }

func (b bitmap) set(node int)      { b[node/64] |= 1 << (node % 64) }
func (b bitmap) has(node int) bool { return b[node/64]&(1<<(node%64)) != 0 }

func (b bitmap) combine(other bitmap, op func(a, b uint64) uint64) bitmap {
	result := slices.Clone(b)
	for i := range result {
		result[i] = op(b[i], other[i])
	}
	return result
}

func (b bitmap) and(other bitmap) bitmap {
	return b.combine(other, func(a, b uint64) uint64 { return a & b })
}

func (b bitmap) or(other bitmap) bitmap {
	return b.combine(other, func(a, b uint64) uint64 { return a | b })
}

func (b bitmap) without(other bitmap) bitmap {
	return b.combine(other, func(a, b uint64) uint64 { return a &^ b })
}

// next returns the first member at or after node, or -1.
func (b bitmap) next(node int) int {
	for ; node/64 < len(b); node = (node/64 + 1) * 64 {
		if rest := b[node/64] >> (node % 64); rest != 0 {
			return node + bits.TrailingZeros64(rest)
		}
	}
	return -1
}

func (b bitmap) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for node := b.next(0); node >= 0; node = b.next(node + 1) {
			if !yield(node) {
				return
			}
		}
	}
}

// nodeSet is a bitmap that exists once, so that its address can key a cache.
type nodeSet struct {
	bitmap
	id   int
	size int
	up   *nodeSet // its schedulable members, once asked for
}

func (c *cluster) nodeSet(b bitmap) *nodeSet {
	key, size := make([]byte, 0, 8*len(b)), 0
	for _, word := range b {
		key = binary.LittleEndian.AppendUint64(key, word)
		size += bits.OnesCount64(word)
	}
	set := c.nodeSets[string(key)]
	if set == nil {
		set = &nodeSet{bitmap: b, id: len(c.nodeSets), size: size}
		c.nodeSets[string(key)] = set
	}
	return set
}

// inService leaves out the cordoned and not-Ready nodes.
func (c *cluster) inService(set *nodeSet) *nodeSet {
	if set.up == nil {
		set.up = c.nodeSet(set.and(c.schedulable))
	}
	return set.up
}

// memo returns what is cached under a key, and computes it the first time.
func memo[K comparable, V any](cache map[K]V, key K, compute func() V) V {
	value, ok := cache[key]
	if !ok {
		value = compute()
		cache[key] = value
	}
	return value
}

// signature builds a cache key from a list of values.
type signature []byte

func (s *signature) numbers(values ...int) {
	for _, value := range values {
		*s = binary.AppendVarint(*s, int64(value))
	}
}

func (s *signature) text(value string) {
	s.numbers(len(value))
	*s = append(*s, value...)
}

func (s *signature) flags(values ...bool) {
	for _, value := range values {
		var flag byte
		if value {
			flag = 1
		}
		*s = append(*s, flag)
	}
}
