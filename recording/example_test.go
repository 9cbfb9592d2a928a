package recording_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"pss_control/recording"
	"pss_control/trace"
)

// A bag's directory or file loads in the same way.
func ExampleLoad() {
	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)
	file := filepath.Join(directory, "log.csv")
	rows := "time,hinge.position,hinge.velocity,hinge.effort\n0,0.1,1,0.5\n0.01,0.11,1,0.6\n0.02,0.12,1,0.7\n"
	if err := os.WriteFile(file, []byte(rows), 0o600); err != nil {
		log.Fatal(err)
	}

	store := trace.NewStore(1)
	if _, err := recording.Load(file, recording.Options{Joints: []string{"hinge"}}, store); err != nil {
		log.Fatal(err)
	}
	data, err := store.Snapshot()
	if err != nil {
		log.Fatal(err)
	}
	for segment := range data.All() { // each is an unbroken stretch
		for k := range segment.Len() {
			fmt.Println(segment.Time(k), segment.Position(k), segment.Effort(k))
		}
	}
	// Output:
	// 0 [0.1] [0.5]
	// 0.01 [0.11] [0.6]
	// 0.02 [0.12] [0.7]
}
