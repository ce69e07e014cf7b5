package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evpipe/evpipe/core/sdk"
	"github.com/evpipe/evpipe/core/sdk/sdktest"
)

func importText(t *testing.T, text string) ([]*sdk.Run, error) {
	path := filepath.Join(t.TempDir(), "results.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return sdktest.Import(t, plugin, path)
}

func TestEachLineIsAScore(t *testing.T) {
	runs, err := importText(t, "PASS login\nFAIL search\n")
	if err != nil {
		t.Fatal(err)
	}
	if metric, _ := runs[0].Metric("pass"); metric.Scores != 2 {
		t.Errorf("got %d scores", metric.Scores)
	}
}

func TestAnErrorIsAMissingScore(t *testing.T) {
	runs, err := importText(t, "ERROR login\n")
	if err != nil {
		t.Fatal(err)
	}
	if scores := sdktest.Scores(t, runs[0]); len(scores) != 1 || !math.IsNaN(scores[0].Value) {
		t.Errorf("got %v", scores)
	}
}

func TestAnUnknownLineIsRefused(t *testing.T) {
	if _, err := importText(t, "PASS login\nSKIP search\n"); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}
