package recording

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"pss_control/msgs"
	"pss_control/recording/storage"
)

func fuzzFile(f *testing.F, name string, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	path := save(f, name, nil)
	f.Fuzz(func(t *testing.T, content []byte) {
		check(os.WriteFile(path, content, 0o600))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		in, err := Inspect(path, Options{})
		runtime.ReadMemStats(&after)
		if after.TotalAlloc-before.TotalAlloc > 2*storage.MaxBlockBytes {
			t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
		}
		if err != nil {
			return
		}
		must(json.Marshal(in))
		if in.Data == nil {
			return
		}
		for segment := range in.Data.All() {
			for k := range segment.Len() {
				if !allFinite(segment.Position(k)) || !allFinite(segment.Velocity(k)) || !allFinite(segment.Effort(k)) {
					t.Fatal("stored a value that is not finite")
				}
			}
		}
	})
}

func FuzzMCAP(f *testing.F) {
	whole := smallBag(f)
	fuzzFile(f, "a.mcap", append(recompressed(whole), whole)...)
}

func FuzzSQLite(f *testing.F) {
	path := filepath.Join(f.TempDir(), "a.db3")
	database(f, path, "PRAGMA page_size=512;", func(insert func(int, int64, []byte)) {
		triangles(0, 5)(insert)
		insert(2, epoch+5*ms, make([]byte, 1100))
	})
	fuzzFile(f, "a.db3", must(os.ReadFile(path)))
}

func FuzzLog(f *testing.F) {
	fuzzFile(f, "a.csv", []byte("time,position,velocity,torque\n0,0,1,2\n0.001,0.001,1,2\n0.002,0.002,1,3\n"),
		[]byte("t;a.position;a.effort\n1700000000,1;0;1\n1700000000,2;0;1\n1700000000,3;0;1\n1700000000,4;0;1\n"))
}

func FuzzCDR(f *testing.F) {
	state, command := triangle(0, two.Joints)
	kinds := []msgs.Message{state, command, batch(0, 2, msgs.Samples{}), &msgs.JointTrajectory{}, &msgs.DiagnosticArray{}, &msgs.Bound{}}
	for _, m := range kinds {
		f.Add(new(msgs.Codec).Encode(m))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, m := range kinds {
			var codec msgs.Codec
			if codec.Decode(data, m) != nil {
				continue
			}
			once := bytes.Clone(codec.Encode(m))
			if err := codec.Decode(once, m); err != nil || len(once) > 2*len(data)+8 {
				t.Errorf("%s: %d bytes became %d; %v", m.Type(), len(data), len(once), err)
			}
		}
	})
}
