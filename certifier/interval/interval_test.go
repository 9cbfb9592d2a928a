package interval

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestOperationsHoldEveryResultAndNoMore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		a, b := Around(random.NormFloat64(), random.Float64()), Around(random.NormFloat64(), random.Float64())
		for name, operation := range map[string]struct {
			result Interval
			exact  func(x, y float64) float64
		}{
			"plus":   {a.Plus(b), func(x, y float64) float64 { return x + y }},
			"minus":  {a.Minus(b), func(x, y float64) float64 { return x - y }},
			"times":  {a.Times(b), func(x, y float64) float64 { return x * y }},
			"square": {a.Square(), func(x, _ float64) float64 { return x * x }},
			"size":   {New(a.Least(), a.Size()), func(x, _ float64) float64 { return math.Abs(x) }},
		} {
			seen := Point(operation.exact(a.Low, b.Low))
			for _, x := range []float64{a.Low, a.High, min(max(0, a.Low), a.High), a.Centre()} {
				for _, y := range []float64{b.Low, b.High, b.Centre()} {
					seen = seen.Hull(Point(operation.exact(x, y)))
				}
			}
			if seen != operation.result {
				t.Fatalf("%s of %v and %v is %v, and not %v", name, a, b, seen, operation.result)
			}
		}
	}
}
