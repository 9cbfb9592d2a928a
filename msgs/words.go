package msgs

import "pss_control/internal/status"

// BoundStatus says what is claimed of a run or a motion. The package certifier lists the statuses.
type BoundStatus = status.Status

// RunKind says what a run is for. The package experiment lists the kinds.
type RunKind string

// Outcome says how a run ended, and is empty while it goes on. The package experiment lists the outcomes.
type Outcome string
