package rosbag

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"pss_control/internal/textfile"
	"pss_control/recording/storage"
)

// MetadataFile describes a bag. It is only a hint here, since a crash leaves none and a move leaves a stale one.
const MetadataFile = "metadata.yaml"

const maxMetadataBytes = 16 << 20

var (
	storageName = regexp.MustCompile(`(?i)^[^.].*\.(mcap|db3)(\.zstd)?$`)
	digits      = regexp.MustCompile(`\d+`)
)

// IsFile reports whether the path is named like a part of a bag.
func IsFile(path string) bool {
	return storageName.MatchString(filepath.Base(path)) || filepath.Base(path) == MetadataFile
}

type metadata struct {
	Files    []string `yaml:"relative_file_paths"`
	Messages int      `yaml:"message_count"`
	Topics   []struct {
		Topic struct {
			Name, Type string
			Encoding   string `yaml:"serialization_format"`
		} `yaml:"topic_metadata"`
	} `yaml:"topics_with_message_count"`
}

func readMetadata(dir string) (metadata, error) {
	var file struct {
		Bag metadata `yaml:"rosbag2_bagfile_information"`
	}
	text, err := textfile.Read(filepath.Join(dir, MetadataFile), maxMetadataBytes)
	if err == nil {
		err = yaml.Unmarshal(text, &file)
	}
	return file.Bag, err
}

// naturally orders bag_2 before bag_10.
func naturally(a, b string) int {
	pad := func(number string) string { return fmt.Sprintf("%020s", number) }
	return cmp.Compare(digits.ReplaceAllStringFunc(a, pad), digits.ReplaceAllStringFunc(b, pad))
}

// list returns the storage files of a bag directory, in order.
func (b *Bag) list(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	present := map[string]string{} // playing a compressed bag leaves each file in both forms
	for _, entry := range entries {
		key := strings.TrimSuffix(entry.Name(), ".zstd")
		if storageName.MatchString(entry.Name()) && !entry.IsDir() && present[key] == "" {
			present[key] = entry.Name()
		}
	}
	if len(present) == 0 {
		return nil, fmt.Errorf("%s holds no .mcap or .db3 file; name a bag, a run directory or a CSV log", dir)
	}
	meta, err := readMetadata(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		b.notef("%s cannot be read and was ignored: %v", MetadataFile, err)
	}
	b.statedMessages = meta.Messages
	for _, t := range meta.Topics {
		b.topic(storage.Topic(t.Topic))
	}
	listed := map[string]bool{}
	var absent, names, others []string
	for _, name := range meta.Files {
		key := strings.TrimSuffix(path.Base(strings.ReplaceAll(name, `\`, "/")), ".zstd")
		listed[key] = true
		if present[key] == "" {
			absent = append(absent, name)
		}
	}
	for key, name := range present {
		if listed[key] || len(absent) > 0 || len(listed) == 0 { // an absent file may have been renamed
			names = append(names, name)
		} else {
			others = append(others, name)
		}
	}
	slices.SortFunc(names, naturally)
	slices.Sort(others)
	if len(others) > 0 {
		b.notef("ignored %s, which %s does not list", strings.Join(others, ", "), MetadataFile)
	}
	if len(absent) > 0 {
		b.notef("%s lists %s, which is not there; read %s", MetadataFile, strings.Join(absent, ", "),
			strings.Join(names, ", "))
	}
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names, nil
}
