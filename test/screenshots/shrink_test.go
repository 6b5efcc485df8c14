//go:build screenshots

package screenshots

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/png"
	"maps"
	"os"
	"slices"
	"testing"
)

// shrink copies a picture with only 256 colours, which takes a third of the room.
func shrink(t *testing.T, from, to string) {
	t.Helper()
	text, err := os.ReadFile(from)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var small bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestCompression}
	if err := cmp.Or(encoder.Encode(&small, paletted(picture)), os.WriteFile(to, small.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// paletted keeps the most frequent colours, passing over rare ones that look like one it has.
func paletted(picture image.Image) *image.Paletted {
	size := picture.Bounds().Size()
	at := func(i int) color.RGBA { return color.RGBAModel.Convert(picture.At(i%size.X, i/size.X)).(color.RGBA) }
	counts := map[color.RGBA]int{}
	for i := range size.X * size.Y {
		counts[at(i)]++
	}
	order := func(c color.RGBA) int { return counts[c]<<24 | int(c.R)<<16 | int(c.G)<<8 | int(c.B) }
	colors := slices.SortedFunc(maps.Keys(counts), func(a, b color.RGBA) int { return cmp.Compare(order(b), order(a)) })

	small := image.NewPaletted(picture.Bounds(), nil)
	taken := map[color.RGBA]bool{}
	for _, c := range colors {
		like := color.RGBA{R: c.R / 20, G: c.G / 20, B: c.B / 20}
		if len(small.Palette) < 256 && (counts[c] > 5000 || !taken[like]) {
			small.Palette, taken[like] = append(small.Palette, c), true
		}
	}
	index := map[color.RGBA]uint8{}
	for _, c := range colors {
		index[c] = uint8(small.Palette.Index(c))
	}
	for i := range small.Pix {
		small.Pix[i] = index[at(i)]
	}
	return small
}
