package api

// LabelOptions are the arguments of Label.
type LabelOptions struct {
	// Paths are as in ShowOptions. They must hold one run that has the metric, or System and Suite must pick one.
	Paths []string
	Reading
	System, Suite string
	// Metric is the judge's, and PassAt its least score that is a pass, if it has more than two.
	Metric string
	PassAt *float64
	// Count is the size of the draw, and For is "validation" or "rate". By default that is as the sheet was drawn,
	// or else validation.
	Count int
	For   string
	// Out is the sheet, a .csv or .xlsx file. If it exists, it is extended and its labels are kept.
	Out string
	// Raters get a column of labels each, in a new sheet.
	Raters []string
	// Floors are those to estimate the labels for; by default, a few usual ones.
	Floors []float64
}

// A LabelSheet describes the sheet that Label wrote.
type LabelSheet struct {
	Path   string `json:"path"`
	Run    string `json:"run"`
	Metric string `json:"metric"`
	For    string `json:"for"`
	// Seed is the start of the run's digest, from which the draw follows.
	Seed string `json:"seed"`
	// Cases are in the run, and the judge passed the share PassRate of them.
	Cases    int     `json:"cases"`
	PassRate float64 `json:"pass_rate"`
	// Count draws gave Drawn different answers, of which Unlabelled have nothing filled in yet.
	Count      int `json:"count"`
	Drawn      int `json:"drawn"`
	Unlabelled int `json:"unlabelled"`
	// Needed is what some floors are likely to take, if what Assuming says is so.
	Needed   []LabelsNeeded `json:"needed"`
	Assuming string         `json:"assuming"`
	// HCL is the blocks that read the filled sheet.
	HCL    string   `json:"hcl"`
	Notes  []string `json:"notes"`
	Unread []string `json:"unread"`
}

// LabelsNeeded is the count that passes a floor four times in five.
type LabelsNeeded struct {
	// Setting is that of the judge block, such as "specificity_at_least".
	Setting string  `json:"setting"`
	Floor   float64 `json:"floor"`
	// Count is nil if no count would do, or the run has too few cases.
	Count *int `json:"count"`
}
