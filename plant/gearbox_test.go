package plant

import (
	"testing"

	"pss_control/internal/testkit/fixture"
)

func TestARigFileIsReadOrRefusedWithTheCause(t *testing.T) {
	g, err := ShippedGearbox(fixture.Write(t, "RIG.JSON", `{"urdf": "two_link"}`))
	if err != nil || g.URDF != "two_link" {
		t.Errorf("%+v: %v", g, err)
	}
	for text, cause := range map[string]string{"": "not a rig in JSON", `{"rate": 500}`: `has no "urdf"`} {
		_, err := ShippedGearbox(fixture.Write(t, "rig.json", text))
		fixture.Fails(t, err, "rig.json", cause)
	}
}
