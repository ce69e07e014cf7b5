package contract

import "github.com/evpipe/evpipe/core/model"

// ReadsAsCall reports whether a type of event reads as another name for tool_called, as tool_use does.
func ReadsAsCall(eventType string) bool { return meansTheSame(eventType, model.ToolCalled) }
