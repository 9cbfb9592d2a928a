package msgs_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pss_control/msgs"
)

func TestAReusedMessageKeepsNothingOfTheLast(t *testing.T) {
	random, words := rand.New(rand.NewPCG(1, 1)), []string{"", "a", "b", "ab", "abc", "abcd", "abce"}
	var codec msgs.Codec
	var reused msgs.JointState
	for range 5000 {
		var sent msgs.JointState
		for range random.IntN(3) {
			sent.Name = append(sent.Name, words[random.IntN(len(words))])
			sent.Position = append(sent.Position, random.Float64())
		}
		data := codec.Encode(&sent)
		for range 2 { // the second time, the names repeat
			err := codec.Decode(data, &reused)
			if err != nil || !slices.Equal(reused.Name, sent.Name) || !slices.Equal(reused.Position, sent.Position) {
				t.Fatalf("%+v came as %+v: %v", sent, reused, err)
			}
		}
		if cut := random.IntN(len(data)); codec.Decode(data[:cut], &reused) == nil {
			t.Fatalf("%d of the %d bytes of %+v passed for a message", cut, len(data), sent)
		}
	}
}
