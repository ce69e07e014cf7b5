package api

// InitOptions are the arguments of Init.
type InitOptions struct {
	// Paths are result files, folders or globs. With none, the working folder is searched.
	Paths []string
	// As and Settings are as in Reading.
	As       string
	Settings map[string]string
	// Out is the file to write; by default pipeline.hcl.
	Out string
	// History compares one run's results with the baselines named main and anchor.
	History bool
	// Gate, if set, ties the pipeline to git, and writes the workflows that it names. Its Stack and Pipeline are not used.
	Gate *InitGateOptions
	// Eval is the shell command that writes the results, for a gate to run.
	Eval string
	// These are as in DiffOptions.
	LowerIsBetter, HigherIsBetter []string
}

// A Scaffold describes the pipeline that Init wrote.
type Scaffold struct {
	Path string `json:"path"`
	// Importers and Checkers are the addresses of its blocks.
	Importers []string `json:"importers"`
	Checkers  []string `json:"checkers"`
	// Workflows are the files that were written for a CI service.
	Workflows []string `json:"workflows,omitempty"`
	// Notes say what was left out, and what the user must still decide.
	Notes []string `json:"notes"`
}

// InitGateOptions are the arguments of InitGate. Stack and Service may each be "".
type InitGateOptions struct {
	// Stack is one of engine.Stacks, and Service one of engine.Services.
	Stack, Service string
	// Pipeline is the pipeline's file, in the working folder; by default pipeline.hcl.
	Pipeline string
	// OneJob asks for one job that runs and judges, in place of two stages.
	OneJob bool
	// Source is the URL of a clone of evpipe, and Commit the full id of the commit that the workflows build.
	// By default they are those of this build.
	Source, Commit string
}

// A GateScaffold describes what InitGate wrote.
type GateScaffold struct {
	Files []string `json:"files"`
	// Notes say what the user must still do.
	Notes []string `json:"notes"`
}

// A WrittenRecorder describes the file that WriteRecorder wrote.
type WrittenRecorder struct {
	Path string `json:"path"`
	// Pinned says that Block was added to the pipeline. It is false if there is no pipeline file yet.
	Pinned bool   `json:"pinned"`
	SHA256 string `json:"sha256"`
	// Block is the HCL that pins the file.
	Block string `json:"-"`
}

// A RecorderState says how a project's copy of a recorder stands, or what was done to it.
type RecorderState struct {
	Path string `json:"path"`
	// State is "ok", "drifted" (it differs from its pin) or "other" (it is pinned to another evpipe's version)
	// from CheckRecorders, and "ok", "restored" or "repinned" from SyncRecorders.
	State string `json:"state"`
}
