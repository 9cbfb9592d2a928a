package mcap

import "pss_control/recording/storage"

// fields takes a record apart. Past the end it gives zeros and sets short.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) take(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		f.rest, f.short = nil, true
		return make([]byte, 8)
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) u16() uint16  { return le.Uint16(f.take(2)) }
func (f *fields) u32() uint32  { return le.Uint32(f.take(4)) }
func (f *fields) u64() uint64  { return le.Uint64(f.take(8)) }
func (f *fields) text() string { return string(f.take(uint64(f.u32()))) }

func (f *fields) check(what string) error {
	if f.short {
		return storage.Damaged("a %s record is too short", what)
	}
	return nil
}

// eachRecord visits the records that fill data.
func eachRecord(data []byte, visit func(op byte, body []byte) error) error {
	for len(data) > 0 {
		if len(data) < prefixSize || le.Uint64(data[1:]) > uint64(len(data)-prefixSize) {
			return storage.Damaged("a record runs past the end of its chunk")
		}
		end := prefixSize + le.Uint64(data[1:])
		if err := visit(data[0], data[prefixSize:end]); err != nil {
			return err
		}
		data = data[end:]
	}
	return nil
}
