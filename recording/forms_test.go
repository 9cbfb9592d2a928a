package recording

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	_ "modernc.org/sqlite"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/recording/mcap"
	"pss_control/recording/rosbag"
	"pss_control/recording/storage"
)

// database makes a bag's tables with SQLite itself.
func database(t testing.TB, path, pragmas string, fill func(insert func(topic int, logTime int64, data []byte))) *sql.DB {
	db := must(sql.Open("sqlite", path))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { check(db.Close()) })
	must(db.Exec(pragmas + `
		CREATE TABLE topics(id INTEGER PRIMARY KEY,name TEXT NOT NULL,type TEXT NOT NULL,serialization_format TEXT NOT NULL);
		CREATE TABLE messages(id INTEGER PRIMARY KEY,topic_id INTEGER NOT NULL,timestamp INTEGER NOT NULL, data BLOB NOT NULL);
		INSERT INTO topics VALUES (1,'joint_states','sensor_msgs/msg/JointState','cdr'),
			(2,'/effort','std_msgs/msg/Float64MultiArray','cdr');
		BEGIN`))
	fill(func(topic int, logTime int64, data []byte) {
		must(db.Exec("INSERT INTO messages VALUES (NULL,?,?,?)", topic, logTime, data))
	})
	must(db.Exec("COMMIT"))
	return db
}

func triangles(from, to int) func(func(int, int64, []byte)) {
	return func(insert func(int, int64, []byte)) {
		var codec msgs.Codec
		for k := from; k < to; k++ {
			state, command := triangle(k, two.Joints)
			insert(1, state.Stamp, codec.Encode(state))
			insert(2, state.Stamp, codec.Encode(command))
		}
	}
}

func contents(dir string) map[string]string {
	files := map[string]string{}
	for _, entry := range must(os.ReadDir(dir)) {
		files[entry.Name()] = string(must(os.ReadFile(filepath.Join(dir, entry.Name()))))
	}
	return files
}

func TestOrderAndBytesAgreeWithSQLite(t *testing.T) {
	const logged = "PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0;"
	for _, pragmas := range []string{"PRAGMA page_size=512;", "PRAGMA page_size=65536;", logged} {
		dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
		db := database(t, filepath.Join(dir, "a.db3"), pragmas, func(insert func(int, int64, []byte)) {
			for k := range 1000 {
				insert(1+k%2, random.Int64N(200)-50, bytes.Repeat(fmt.Append(nil, k), 1+random.IntN(1<<random.IntN(16))))
			}
		})
		before, bag := contents(dir), must(rosbag.Open(dir))
		var got []storage.Message
		check(bag.Read(func(int) bool { return true }, func(m storage.Message) error {
			m.Data = bytes.Clone(m.Data)
			got = append(got, m)
			return nil
		}))
		bag.Close()
		if len(got) != 1000 || bag.Cut() || !maps.Equal(before, contents(dir)) {
			t.Fatalf("%s: %d messages, cut %v, or the files changed", pragmas, len(got), bag.Cut())
		}
		for rows, k := must(db.Query("SELECT topic_id-1,timestamp,data FROM messages ORDER BY timestamp,id")), 0; rows.Next(); k++ {
			var want storage.Message
			check(rows.Scan(&want.Topic, &want.Time, &want.Data))
			if got[k].Topic != want.Topic || got[k].Time != want.Time || !bytes.Equal(got[k].Data, want.Data) {
				t.Errorf("%s: message %d differs", pragmas, k)
			}
		}
	}
}

func TestSplitCompressedAndCut(t *testing.T) {
	dir, encoder := t.TempDir(), must(zstd.NewWriter(nil))
	var whole []byte
	for i := 10; i >= 0; i-- {
		path := filepath.Join(t.TempDir(), "a.db3")
		database(t, path, "PRAGMA synchronous=OFF;", triangles(200*i, 200*i+200))
		whole = must(os.ReadFile(path))
		check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("a_%d.db3.zstd", i)), encoder.EncodeAll(whole, nil), 0o400))
	}
	check(
		os.WriteFile(
			filepath.Join(dir, "metadata.yaml"),
			[]byte("rosbag2_bagfile_information: {relative_file_paths: [old/b_0.db3]}"),
			0o400,
		),
	)
	if data, says := load(dir, two); data.Hash != triangleHash(2200) {
		t.Errorf("%d samples; %s", data.Samples, says)
	}
	data, says := load(save(t, "a.db3", whole[:len(whole)*2/3]), two)
	if data.Samples < 50 || data.Hash != triangleHash(data.Samples) || !strings.Contains(says, "cut short") {
		t.Errorf("%d samples; %s", data.Samples, says)
	}
}

// recompressed returns the first chunk of one of our files as bare records, and in each compression.
func recompressed(file []byte) [][]byte {
	le := binary.LittleEndian
	at := len(mcap.Magic) + 9 + int(le.Uint64(file[len(mcap.Magic)+1:]))
	records := file[at+9+40 : at+9+int(le.Uint64(file[at+1:]))]
	var framed bytes.Buffer
	w := lz4.NewWriter(&framed)
	must(w.Write(records))
	check(w.Close())
	forms := [][]byte{slices.Concat(file[:at], records)}
	for i, packed := range [][]byte{framed.Bytes(), must(zstd.NewWriter(nil)).EncodeAll(records, nil)} {
		name := []string{"lz4", "zstd"}[i]
		body := le.AppendUint32(le.AppendUint32(bytes.Clone(file[at+9:at+9+24]), crc32.ChecksumIEEE(records)), uint32(len(name)))
		body = append(le.AppendUint64(append(body, name...), uint64(len(packed))), packed...)
		forms = append(forms, slices.Concat(file[:at+1], le.AppendUint64(nil, uint64(len(body))), body))
	}
	return forms
}

func TestChunkForms(t *testing.T) {
	for i, form := range recompressed(smallBag(t)) {
		if data, says := load(save(t, "a.mcap", form), two); data.Hash != triangleHash(2) {
			t.Errorf("form %d: %d samples; %s", i, data.Samples, says)
		}
	}
}

func peer(t *testing.T, args ...string) ([]byte, error) {
	return exec.Command(fixture.Python(t), append([]string{"testdata/peer.py"}, args...)...).Output()
}

func TestReadsWhatRosbagsWrites(t *testing.T) {
	for _, form := range [][2]string{{"sqlite3", "none"}, {"sqlite3", "message"}, {"mcap", "file"}, {"mcap", "storage"}} {
		dir := filepath.Join(t.TempDir(), "peer")
		must(peer(t, "write", dir, form[0], form[1], "2500", "2"))
		if data, says := load(dir, two); data.Hash != triangleHash(2500) || says != "[] error: <nil>" {
			t.Errorf("%s: %d samples; %s", form, data.Samples, says)
		}
	}
}

func TestRosbagsReadsOurs(t *testing.T) {
	dir := t.TempDir()
	w := record(dir, 2, two.Joints, "/effort")
	for i, m := range []msgs.Message{
		&msgs.Setup{Reference: "r"}, &msgs.Estimator{JSON: "j"}, &msgs.EpisodePlan{Phase: []float64{7}}, &msgs.Bound{Certificate: "c"},
		batch(3, 1, msgs.Samples{}), &msgs.Funnel{Valid: true}, &msgs.Status{Delay: 2}, &msgs.MotionRequest{Reference: "m"},
	} {
		check(w.Write(fmt.Sprint("/own", i), epoch+ms, m))
	}
	check(w.Close())
	got := string(must(peer(t, "dump", dir)))
	for _, want := range []string{
		`"nanosec": 124456789`, `"position": [1.0, 1.125]`, `"data": [1.0, 1.125]`, `"reference": "r"`, `"json": "j"`,
		`"phase": [7.0]`, `"certificate": "c"`, `"stamp": [3000000]`, `"valid": true`, `"delay": 2.0`, `"reference": "m"`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestSharedBags(t *testing.T) {
	dirs := must(filepath.Glob(filepath.Join(fixture.Public(t, "bags"), "*")))
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !must(os.Stat(dir)).IsDir() })
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			before, in := contents(dir), must(Inspect(dir, Options{}))
			must(json.Marshal(in))
			if len(in.Topics) == 0 || in.Truncated || !maps.Equal(before, contents(dir)) {
				t.Errorf("no topics, cut short or changed: %+v", in)
			}
			scratch := t.TempDir() // SQLite may write beside what it reads
			check(os.CopyFS(scratch, os.DirFS(dir)))
			out, err := peer(t, "count", scratch)
			if err != nil {
				t.Log("we find", in.Topics)
				t.Skip("SKIPPED: the bag was read, but rosbags cannot read it to compare")
			}
			var want map[string]int
			check(json.Unmarshal(out, &want))
			for name, count := range want {
				if got, ok := in.Topics[rosbag.Absolute(name)]; !ok || got != count || len(want) != len(in.Topics) {
					t.Fatalf("got %v, want %v", in.Topics, want)
				}
			}
		})
	}
}
