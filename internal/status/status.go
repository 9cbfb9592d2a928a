// Package status holds the one type that certificates and messages share, neither of which may import the other.
package status

// Status says what is claimed of a run or a motion. The package certifier lists the statuses.
type Status string
