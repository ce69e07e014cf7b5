package engine

import (
	"strings"
	"testing"
)

func TestAProgramThatServesNoPluginIsNotStartedAgain(t *testing.T) {
	_, err := new(Engine).Plugins(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), "ServeIfChild") {
		t.Fatalf("got %v, want the remedy", err)
	}
}
