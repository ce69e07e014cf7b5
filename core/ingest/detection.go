package ingest

import (
	"github.com/evpipe/evpipe/core/ingest/chat"
	"github.com/evpipe/evpipe/core/ingest/events"
	"github.com/evpipe/evpipe/core/sdk"
)

// Detection is embedded in the settings of an importer whose events have private text.
type Detection struct {
	Detect   []string          `json:"detect" doc:"Built-in patterns to look for in answers, arguments and results: card_number, secret_key, email_address. Only the fact of a match enters the bundle, as detected.NAME in the payload."`
	Patterns map[string]string `json:"patterns" doc:"More patterns to look for in the same way: regular expressions, by name."`
}

// CheckPatterns refuses an unknown name or a malformed pattern. Call it from the settings' Validate.
func (d Detection) CheckPatterns() error {
	if _, err := events.NewDetector(d.Detect, nil, nil); err != nil {
		return sdk.BadSetting("detect", "%v", err)
	}
	if _, err := events.NewDetector(d.Detect, d.Patterns, nil); err != nil {
		return sdk.BadSetting("patterns", "%v", err)
	}
	return nil
}

// Detector returns nil if the settings name no pattern.
func (d Detection) Detector() *events.Detector {
	detector, _ := events.NewDetector(d.Detect, d.Patterns, chat.Hidden) // CheckPatterns has reported any error
	return detector
}
