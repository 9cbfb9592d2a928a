package control

import "testing"

func TestAQuantityEndsWhereItsDeviationDoes(t *testing.T) {
	for want, numbers := range map[string][2]float64{
		"0.2168 ± 0.0004": {0.21681, 0.00041}, "0.7010 ± 0.0003": {0.701, 0.0003}, "-1.23 ± 0.01": {-1.234, 0.0097},
		"0.0 ± 0.1": {-0.003, 0.1}, "1230 ± 30": {1234, 28}, "2.50000 ± 0.00001": {2.5, 1e-12},
		"(12 ± 3)e-9": {1.2e-8, 3.1e-9}, "39.99": {39.991, 0},
	} {
		if got := (Quantity{Learned: numbers[0], Deviation: numbers[1]}).String(); got != want {
			t.Errorf("%v is written %s, not %s", numbers, got, want)
		}
	}
}
