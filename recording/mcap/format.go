// Package mcap reads and writes the MCAP container format, version 0.
package mcap

import "encoding/binary"

// Magic opens and closes every MCAP file.
const Magic = "\x89MCAP0\r\n"

const (
	opHeader        = 0x01
	opFooter        = 0x02
	opSchema        = 0x03
	opChannel       = 0x04
	opMessage       = 0x05
	opChunk         = 0x06
	opMessageIndex  = 0x07
	opChunkIndex    = 0x08
	opStatistics    = 0x0b
	opSummaryOffset = 0x0e
	opDataEnd       = 0x0f

	prefixSize  = 1 + 8         // a record's opcode and length
	messageSize = 2 + 4 + 8 + 8 // a message's channel, sequence and two times
	footerSize  = 8 + 8 + 4
)

var le = binary.LittleEndian

// Channel is a topic with its schema.
type Channel struct {
	Topic, Encoding                    string
	SchemaName, SchemaEncoding, Schema string
	Metadata                           map[string]string
}
