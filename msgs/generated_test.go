package msgs_test

import (
	"encoding/hex"
	"hash/crc32"
	"os"
	"reflect"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
)

// filled gives every field a value of its own, which depends on its name and not on its place.
func filled(m msgs.Message) msgs.Message {
	for field, value := range reflect.ValueOf(m).Elem().Fields() {
		if value.Kind() == reflect.Slice {
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
			value = value.Index(0)
		}
		switch number := crc32.ChecksumIEEE([]byte(field.Name)); value.Kind() {
		case reflect.String:
			value.SetString(field.Name)
		case reflect.Bool:
			value.SetBool(true)
		default:
			value.Set(reflect.ValueOf(number).Convert(value.Type()))
		}
	}
	return m
}

// The bytes in version1.txt are what release 0.1.0 encoded for the filled messages. Bags hold them.
func TestReleasedMessagesKeepTheirWireFormat(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.txt")
	fixture.Check(t, err)
	released := []msgs.Message{
		&msgs.Bound{}, &msgs.EpisodePlan{}, &msgs.Estimator{}, &msgs.Funnel{},
		&msgs.Samples{}, &msgs.Setup{}, &msgs.Status{},
	}
	for _, m := range released {
		decoded := reflect.New(reflect.TypeOf(m).Elem()).Interface().(msgs.Message)
		var codec msgs.Codec
		data := codec.Encode(filled(m))
		if !strings.Contains(string(text), m.Type()+" "+hex.EncodeToString(data)+"\n") {
			t.Errorf("%s is now encoded as %x", m.Type(), data)
		}
		fixture.Check(t, codec.Decode(data, decoded))
		if !reflect.DeepEqual(decoded, m) {
			t.Errorf("%+v came back as %+v", m, decoded)
		}
	}
}
