package model

// A Field says what an importer made of one column, member or key of a file.
// It is shown to the person who has the file, and is never sealed.
type Field struct {
	File string `json:"file"`
	Name string `json:"name"`
	// ReadAs is its role, such as "case" or "metric", or "" if it was left unread.
	ReadAs string `json:"read_as"`
	// Why says why it was left unread, with the setting that would read it.
	Why string `json:"why,omitempty"`
	// MayHoldScores marks an unread field that keeps a gate on all metrics from passing.
	MayHoldScores bool `json:"may_hold_scores,omitempty"`
	// Members are the names by which rules can read all the scores within an unread field.
	Members []string `json:"members,omitempty"`
	// Unsure marks numbers that do not look like scores, and that a run reads only if a rule names them.
	Unsure bool `json:"unsure,omitempty"`
	// Setting is the importer's setting that would name the field for its role, if the role was guessed.
	Setting string `json:"setting,omitempty"`
}

// A NamedMetric is a metric that a rule or a flag names.
type NamedMetric struct {
	// Name is "" for a flag that applies to every metric.
	Name string
	// Labels says that it holds people's labels, which stand even where a judge broke.
	Labels bool
	// Answers says that labels are tied to the answers that it scored, so the importer must give their digests.
	Answers bool
	// Highest is the largest number that the rule gives on the metric's scale, or 0.
	Highest float64
}
