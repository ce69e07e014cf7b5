package scorefile

import (
	"slices"
	"strings"
	"unicode"

	"github.com/evpipe/evpipe/core/model"
)

// A wordValue is the score that a word stands for.
type wordValue struct {
	score float64
	kind  kind
}

// longestWord is the most bytes in one of cellWords.
const longestWord = 16

// cellWords has the words that a cell may hold in place of a number, in lower case.
var cellWords = func() map[string]wordValue {
	all := map[string]wordValue{}
	add := func(score float64, k kind, words string) {
		for word := range strings.FieldsSeq(words) {
			all[strings.ReplaceAll(word, "+", " ")] = wordValue{score, k}
		}
	}
	add(1, plain, "true pass passed yes correct success")
	add(0, plain, "false fail failed no incorrect failure")
	add(1, fine, "ok okay done complete completed finished succeeded successful graded scored")
	add(1, loose, `y t p j v w s o right ✓ ✔ ✅ ☑ 👍 🟢 ○ ◯ 〇 ⭕
		wahr vrai verdadero vero verdadeiro waar sant sand sann tosi prawda pravda igaz adevărat doğru dogru истина істина αληθές αληθεσ
		ja oui sí si sì sim tak ano da igen kyllä evet ya да так ναι כן نعم हाँ có ใช่ はい 예 네 是 对 對 真 正确 正確 通过 合格 正解
		richtig korrekt bestanden correcto correto corretto aprobado réussi верно`)
	add(0, loose, `n f wrong nok ko not+ok ✗ ✘ ✕ ✖ × ❌ ❎ ☐ 👎 🔴
		falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis fals yanlış yanliş ложь хибність ψευδές ψευδεσ
		nein non não nao nee nej nei nie ne nem nu ei hayır hayir tidak нет ні όχι לא لا नहीं không ไม่ いいえ 아니오 아니요 否 错 錯 假 偽
		错误 錯誤 不通过 不合格 不正解 durchgefallen incorrecto incorreto errato sbagliato échec échoué неверно`)
	add(model.Missing(), absent, `nan -nan null none nil na n/a n\/a n.a. #n/a #nv #div/0! #value! #ref! #name? #num! #null! #spill! #calc! <na> - -- – — ? inf -inf infinity -infinity
		error errored err exception skip skipped timeout timed+out timed_out
		ungraded unscored not+graded not_graded not+scored not_scored not+run not_run`)
	all["+inf"] = all["inf"]
	return all
}()

// parseWord reads a cell that is not a number.
func parseWord(cell string) (float64, kind) {
	// Some programs put a variation selector after a mark such as ✔.
	if cell = strings.TrimSuffix(cell, "\ufe0f"); len(cell) > longestWord {
		return model.Missing(), text
	}
	var buffer [longestWord]byte
	word, found := cellWords[string(appendLower(buffer[:0], cell))]
	if !found && strings.ContainsFunc(cell, func(r rune) bool { return r > unicode.MaxASCII }) {
		word, found = cellWords[strings.ToLower(composed(cell))]
	}
	if !found {
		return model.Missing(), text
	}
	return word.score, word.kind
}

// wordsOf splits a name such as judgeError or "judge.error_msg" into its words, in lower case.
func wordsOf(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
			r = ' '
		} else if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.Fields(spaced.String())
}

// A wordList holds words of names, as wordsOf gives them.
type wordList []string

func (l wordList) has(word string) bool       { return slices.Contains(l, word) }
func (l wordList) hasAny(words []string) bool { return slices.ContainsFunc(words, l.has) }
func (l wordList) ends(words []string) bool   { return len(words) > 0 && l.has(words[len(words)-1]) }

var (
	scoreWords = wordList(strings.Fields(`score scores rating ratings grade grades verdict result results reward points pass passed
		correct success resolved match accuracy acc precision recall f1 bleu chrf rouge meteor similarity quality relevance coherence
		toxicity safety bias harm hallucination assertions checks safe toxic rate pct percent wer cer perplexity loss`))
	amountWords = wordList(strings.Fields("latency duration elapsed time ms seconds tokens cost steps turns calls retries"))
	// limitWords end the name of the mark that a score is held to.
	limitWords = wordList(strings.Fields("threshold cutoff"))
	// personalWords name facts about a person or an account.
	personalWords = wordList(strings.Fields(`salary income wage wages pay balance credit debt loan account acct iban card cvv pin ssn
		passport license licence tax age birth birthday birthdate dob born zip zipcode postcode postal plz address lat latitude lon lng
		longitude phone telephone tel mobile fax gender sex race ethnicity religion married children dependents pregnant smoker disability
		diagnosis hiv bmi height patient mrn gehalt telefon salaire salario edad`))
	// dataWords name what a case is given or answers, which may be a yes or a no too.
	dataWords = wordList(strings.Fields("answer expected gold reference truth target predicted prediction input inputs output outputs language country"))
	// retrievedWords end the name of a list of what a search found.
	retrievedWords = wordList(strings.Fields("retrieved context contexts docs documents chunks passages sources nodes hits citations"))
	// proseWords end the name of a column that is about scores, and holds none.
	proseWords = wordList(strings.Fields(`reason reasons reasoning rationale explanation justification comment comments note notes
		text name type id at path url version output answer model source origin classifications details threshold weight confidence min max`))
)

// namesScore reports whether a column's name says that it holds scores.
func namesScore(name string) bool {
	words := wordsOf(name)
	return !proseWords.ends(words) && (scoreWords.hasAny(words) || slices.ContainsFunc(words, func(word string) bool {
		return len(word) > len("business") && strings.HasSuffix(word, "ness") || word == "relevancy" || word == "fluency"
	}))
}

// isPersonal reports whether a column seems to hold facts about people, as salary does and age_bias does not.
func isPersonal(name string, t *tally) bool {
	words := wordsOf(name)
	return personalWords.hasAny(words) && (personalWords.ends(words) || !t.within(0, 10))
}

// looksLikeScores reports whether a column of numbers may be sealed though nothing names it.
func looksLikeScores(name string, t *tally) bool {
	return !isPersonal(name, t) && (t.within(-1, 10) || t.mostlyShares() || namesScore(name) || amountWords.hasAny(wordsOf(name)))
}

// GuessMetric describes the metric of a name, and reports whether a lone value under that name looks like a score.
func GuessMetric(name, value string) (metric model.Metric, isLikely bool) {
	score, isScore := ParseScore(value)
	isPlain := isScore && !model.IsMissing(score) && (value == "True" || value == "False" || strings.ContainsAny(value, "0123456789"))
	words := wordsOf(name)
	return describe(name), isPlain && !neverScores(name) && !personalWords.ends(words) &&
		(0 <= score && score <= 1 || namesScore(name) || amountWords.hasAny(words))
}
