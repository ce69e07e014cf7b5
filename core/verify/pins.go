package verify

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/canon"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/outcome"
)

func (v *verifier) checkKey() error {
	switch {
	case v.Key == nil:
		return nil
	case len(v.bundle.Signers) == 0:
		return Failed("it is not signed, and %s demands the signer %s", v.KeyFile, keys.Fingerprint(v.Key))
	case !v.bundle.SignedBy(v.Key):
		return Failed("it is signed by %s, not by %s in %s", strings.Join(keys.Fingerprints(v.bundle.Signers), " and "), keys.Fingerprint(v.Key), v.KeyFile)
	}
	v.pins.Key = keys.Fingerprint(v.Key)
	return nil
}

func (v *verifier) checkPolicy() error {
	if v.Policy == nil {
		return nil
	}
	want, err := canon.Marshal(v.Policy)
	if err != nil {
		return err
	}
	if v.pins.Pipeline = canon.Digest(want) == v.bundle.PolicyDigest(); v.pins.Pipeline {
		return nil
	}
	got, err := canon.Marshal(v.bundle.Policy)
	if err != nil {
		return err
	}
	problems := []string{fmt.Sprintf("its policy is not that of %s (with the variables given here)", v.PipelineFile)}
	return &Refusal{outcome.Failed, append(problems, PolicyDifferences(got, want)...)}
}

// PolicyDifferences names the first few values on which two policies differ.
func PolicyDifferences(inBundle, inPipeline []byte) (lines []string) {
	return differences(inBundle, inPipeline, 10, "is only in the bundle", "is only in the pipeline", "%s is %.200s in the bundle and %.200s in the pipeline")
}

// PolicyChanges names every value that changed from one policy to the next.
func PolicyChanges(before, after []byte) (lines []string) {
	return differences(before, after, -1, "was removed", "was added", "%s changed from %.200s to %.200s")
}

func differences(first, second []byte, most int, onlyFirst, onlySecond, bothFormat string) (lines []string) {
	got, want := flattenPolicy(first), flattenPolicy(second)
	either := maps.Clone(got)
	maps.Copy(either, want)
	absent := "" // a block that one side lacks is named once, not for each of its settings
	for _, name := range slices.Sorted(maps.Keys(either)) {
		x, inGot := got[name]
		y, inWant := want[name]
		switch {
		case len(lines) == most || absent != "" && strings.HasPrefix(name, absent):
		case !inWant:
			lines, absent = append(lines, name+" "+onlyFirst), name+" "
		case !inGot:
			lines, absent = append(lines, name+" "+onlySecond), name+" "
		case x != y:
			lines = append(lines, fmt.Sprintf(bothFormat, name, x, y))
		}
	}
	return lines
}

// flattenPolicy maps "KIND.ADDRESS" and "KIND.ADDRESS SETTING" to c1 text.
func flattenPolicy(policy []byte) map[string]string {
	values := map[string]string{}
	if gate := canon.Member(policy, model.GateID); gate != nil {
		values[model.GateID] = string(gate)
	}
	for kinds, blocks := range canon.Members(policy) {
		for block := range canon.Elements(blocks) {
			name := strings.TrimSuffix(canon.Unquote(kinds), "s")
			for _, part := range []string{"type", "name", "key", "path"} {
				if text := canon.Member(block, part); text != nil {
					name += "." + canon.Unquote(text)
				}
			}
			values[name] = ""
			for _, object := range [][]byte{block, canon.Member(block, "settings")} {
				for key, value := range canon.Members(object) {
					if !bytes.Equal(key, []byte(`"settings"`)) {
						values[name+" "+canon.Unquote(key)] = string(value)
					}
				}
			}
		}
	}
	return values
}

func (v *verifier) checkSources() (err error) {
	if v.CheckSources != nil {
		v.pins.Unsourced, err = v.CheckSources(v.bundle)
		v.pins.Sources = err == nil
	}
	return err
}
