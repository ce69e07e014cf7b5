package draw

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// The kept fields that an importer adds when it is asked for answers. It adds the texts only in a preview.
const (
	digestField = "answer_digest"
	inputField  = "evpipe_input"
	answerField = "evpipe_answer"
)

// The usual names of the two texts, the likeliest first. Beside another of these, "answer" is often the right answer.
var (
	answerNames = strings.Fields(`actualoutput modeloutput modelresponse modelanswer generatedanswer predictedanswer output outputs
		response completion prediction predicted reply generation actual resps sampled answer`)
	inputNames = strings.Fields("userinput question input inputs query request prompt vars doc")
)

// FindAnswer returns the place of the name that most likely stands for a system's answer, or -1.
func FindAnswer(names []string) int { return find(names, answerNames) }

var unspaced = strings.NewReplacer("_", "", "-", "", " ", "")

func find(names, usual []string) int {
	best, rank := -1, len(usual)
	for i, name := range names {
		if at := slices.Index(usual[:rank], unspaced.Replace(strings.ToLower(name))); at >= 0 {
			best, rank = i, at
		}
	}
	return best
}

// AddAnswer adds the digest of an attempt's answer to its kept fields. In a preview, which is never sealed,
// it also adds the texts.
func AddAnswer(fields map[string]string, input, answer string, preview bool) {
	fields[digestField] = digestOf(answer)
	if preview {
		fields[inputField], fields[answerField] = input, answer
	}
}

// digestOf stands for an answer, whichever line ends it was saved with.
func digestOf(answer string) string {
	if answer = strings.TrimSpace(strings.ReplaceAll(answer, "\r\n", "\n")); answer == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(answer))
	return hex.EncodeToString(sum[:12])
}

// Texts returns the input and the answer among an attempt's kept fields.
func Texts(fields map[string]string) (input, answer string) {
	if answer, added := fields[answerField]; added {
		return fields[inputField], answer
	}
	var names []string
	for name := range fields {
		names = append(names, name)
	}
	slices.Sort(names)
	if i := find(names, inputNames); i >= 0 {
		input = fields[names[i]]
	}
	if i := FindAnswer(names); i >= 0 {
		answer = fields[names[i]]
	}
	// A stored run may have the digest of one field, and the text of another.
	if digest, added := fields[digestField]; added && digest != digestOf(answer) {
		answer = ""
		if i := slices.IndexFunc(names, func(name string) bool { return digestOf(fields[name]) == digest }); i >= 0 {
			answer = fields[names[i]]
		}
	}
	return input, answer
}

// answerDigest returns the digest that an importer added, or else that of an answer that was kept.
func answerDigest(fields map[string]string) string {
	if digest, added := fields[digestField]; added {
		return digest
	}
	_, answer := Texts(fields)
	return digestOf(answer)
}
