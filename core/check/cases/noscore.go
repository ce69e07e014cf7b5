package cases

import (
	"slices"

	"github.com/evpipe/evpipe/core/x/lazy"
)

var (
	// These name a count, a size, a setting of the run or a fact about the case.
	noScoreWord = lazy.Regexp(anyOf(`n num number nr count len length size word char character byte line page step turn call doc document
		chunk message item qty quantity amount k seed fold split shard batch round iteration version year month week day hour
		difficulty priority tier category group class label pred prediction choice option position depth width weight
		temp temperature logprob port pid worker thread`))
	scoreWord = lazy.Regexp(anyOf(`score rating grade star point reward rubric judge rate pct percent coverage overlap similarity bleu rouge`))
)

// IsNoScore reports whether a name is that of a number which says nothing of quality, as num_turns and difficulty are.
// It is for numbers that leave 0 to 1, as a check may be named after what it checks. A count of faults is a score.
func IsNoScore(name string) bool {
	words := wordsOf(name)
	if len(words) == 0 || slices.ContainsFunc(words, func(w string) bool {
		return scoreWord().MatchString(w) || meritWord().MatchString(w) || faultWord().MatchString(w) || harmWord().MatchString(w)
	}) {
		return false
	}
	// The last word says what a name measures, so word_choice_clarity is no count.
	first, last := words[0], words[len(words)-1]
	if len(words) > 1 && (last == "choice" || last == "k") {
		return first == "top"
	}
	return noScoreWord().MatchString(last) || slices.Contains([]string{"n", "num", "number"}, first)
}

// NamesMeasure reports whether a name says what is measured, as correct and latency do and a model's name does not.
func NamesMeasure(name string) bool {
	return slices.ContainsFunc(wordsOf(name), func(w string) bool {
		return scoreWord().MatchString(w) || meritWord().MatchString(w) || faultWord().MatchString(w) || harmWord().MatchString(w) ||
			amountWord().MatchString(w)
	})
}
