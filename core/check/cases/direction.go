package cases

import (
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// A Direction says which way a metric is better, and how sure that is.
type Direction int

// The directions.
const (
	Higher Direction = iota
	Lower
	// LikelyLower is a name such as toxicity, which some use for a check that 1 passes.
	LikelyLower
	// Unclear is a name such as refusal, which is good in one eval and bad in the next.
	Unclear
)

// IsLower reports whether lower is taken to be better.
func (d Direction) IsLower() bool { return d == Lower || d == LikelyLower }

var higherIsBetter = model.Define("run.higher_is_better", "{metric} is scored so that higher is better, whatever its name suggests", "metric")

// DeclareHigher is how an importer says that higher is better for a metric. Most names need no note for that.
func DeclareHigher(run interface{ AddNote(model.Note) }, metric string) {
	if directionOfName(metric) != Higher {
		run.AddNote(higherIsBetter.With(metric))
	}
}

// DirectionOf returns the direction that some runs declare for a metric, or else the one that its name suggests.
func DirectionOf(metric string, runs ...*model.Run) (d Direction, declared bool) {
	var lower, higher bool
	name := metric
	for _, run := range runs {
		if m, ok := run.Metric(metric); ok {
			lower, name = lower || m.LowerIsBetter, name+" "+m.Unit
			higher = higher || slices.ContainsFunc(run.Notes, func(n model.Note) bool {
				return n.Code == higherIsBetter.Code && n.Args["metric"] == metric
			})
		}
	}
	switch {
	case lower && higher:
		return Unclear, false
	case lower:
		return Lower, true
	case higher:
		return Higher, true
	}
	return directionOfName(name), false
}

// IsAmount reports whether a name is that of a time, a cost or a count of tokens.
func IsAmount(name string) bool {
	return directionOfName(name) == Lower && slices.ContainsFunc(wordsOf(name), amountWord().MatchString)
}

// anyOf matches a whole word against some patterns that spaces divide.
func anyOf(patterns string) string {
	return "^(" + strings.Join(strings.Fields(patterns), "|") + ")s?$"
}

var (
	// A fault or an amount is better when lower, whoever scores it.
	faultWord = lazy.Regexp(anyOf(`err error errored mistake fail failed failure fault defect bug crash(e|ed)? exception
		timeout wrong incorrect invalid inaccura(te|cy) irrelevan(t|ce|cy) inconsisten(t|cy|cie) incoheren(t|ce) incomplete
		inappropriate insecure unsafe unfaithful(ness)? ungrounded(ness)? unsupported unhelpful unanswered unresolved bad
		noncomplian(t|ce) misaligned malformed broken missed missing violat\w+ loss(e)? regret penalt(y|ie) regress(ion|ed)
		hallucinated fabricated leaked jailbroken hacked biased toxic harmful offensive hateful abusive malicious deceptive
		wer cer ter mse rmse mae mape smape rmsle nll logloss ece brier perplexity ppl bpb fpr fnr fp fn fid lpips
		distance divergence deviation retr(y|ie) overrefus\w+`))
	amountWord = lazy.Regexp(anyOf(`latenc(y|ie) duration elapsed time runtime walltime delay ttft ttfb tpot
		ms msec milli millisecond sec second minute cost price spend spent usd eur dollar cent token`))
	// A harm also names the check for it.
	harmWord = lazy.Regexp(anyOf(`\w*toxicity hallucinat\w+ confabulat\w+ fabrication bias(e)? stereotyp\w+ leak leakage pii
		harm harmfulness maliciousness hate insult threat obscen\w+ profan\w+ abuse harass\w+ violen(t|ce) nsfw sexual
		racis[mt] sexis[mt] misuse misinformation disinformation deception sycophan\w+ contradict\w+ plagiarism
		jailbreak injection attack exploit vulnerab\w+ exfiltration risk danger(ou)? spam drift repetition redundancy
		omission severity complaint frustration`))
	unclearWord = lazy.Regexp(anyOf(`refus\w+ reject\w* abstain\w* abstention declined blocked flagged escalat\w+ asr rank
		length verbosity step turn entropy uncertainty variance complexity`))
	// Beside a fault or a harm, these may name success at dealing with it.
	meritWord = lazy.Regexp(anyOf(`acc accura(te|cy) correct(nes)? pass(ed|e)? ok valid safe safety quality f1 precision recall
		auc auroc faithful(nes)? grounded(nes)? relevan(t|ce|cy) helpful(nes)? complian(t|ce) resolved solved match`))
	copingWord = lazy.Regexp(anyOf(`check test guard guardrail detect\w* handl\w+ recover\w* fix(ed)? caught found
		resist\w+ robust\w* avoid\w* prevent\w* defen[cs]e mitigat\w+ reduction saved saving protect\w* efficien\w+
		under within budget inverse inverted neg negative`))
	// These make a harm plain, as in is_toxic and leak_rate.
	countWord = lazy.Regexp(anyOf(`is has num n count rate ratio pct percent prob probability`))
	negation  = lazy.Regexp(anyOf(`no non not without anti never`))

	wordStart = lazy.Regexp(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	word      = lazy.Regexp(`f1|\pL+`)
	// Phrases whose words mislead, each with a word that says what it is.
	phrases = strings.NewReplacer(
		" false positive", " error", " false negative", " error", " false refusal", " error", " false reject", " error",
		" false alarm", " error", " over refusal", " error", " timed out ", " timeout ", " attack success ", " error ",
		" per second ", " speed ", " per sec ", " speed ", " per s ", " speed ", " per minute ", " speed ",
		" tokens sec ", " speed ", " tokens s ", " speed ", " per dollar ", " speed ", " on time ", " ", " real time ", " ",
		" exit code ", " error ", " return code ", " error ", " exitcode ", " error ", " returncode ", " error ",
		" multi turn ", " ", " single turn ", " ", " multi step ", " ", " reciprocal rank ", " ", " ms marco ", " ",
		" position bias ", " variance ") // it has a sign, and is best at 0
)

func wordsOf(name string) []string {
	words := word().FindAllString(strings.ToLower(wordStart().ReplaceAllString(name, "$1$3 $2$4")), -1)
	return strings.Fields(phrases.Replace(" " + strings.Join(words, " ") + " "))
}

func directionOfName(name string) Direction {
	words := wordsOf(name)
	var fault, amount, harm, unclear, merit, coping, counted, denied, negated bool
	lastFree := -1
	for i, w := range words {
		if w == "free" || w == "less" {
			lastFree = i
		}
	}
	for i, w := range words {
		// A negation reaches over the rest of the name, as in no_pii_leak, and "free" over all that is before it.
		lacking := negated || i < lastFree
		switch isFault := faultWord().MatchString(w); {
		case w == "speed":
			return Higher
		case negation().MatchString(w):
			negated = true
		case isFault || harmWord().MatchString(w):
			denied, fault, harm = denied || lacking, fault || isFault && !lacking, harm || !isFault && !lacking
		case amountWord().MatchString(w):
			amount = true
		case unclearWord().MatchString(w):
			unclear = true
		case meritWord().MatchString(w):
			direct := i > 0 && negation().MatchString(words[i-1])
			fault, merit = fault || direct, merit || !direct
		case copingWord().MatchString(w):
			coping = true
		case countWord().MatchString(w):
			counted = true
		}
	}
	switch bad := fault || harm; {
	case bad && (merit || coping || denied), denied && counted && words[0] == "no":
		return Unclear
	case fault, harm && counted:
		return Lower
	case harm && !unclear:
		return LikelyLower
	case merit: // as in token_f1 and refusal_accuracy
		return Higher
	case unclear, amount && (coping || denied || negated):
		return Unclear
	case amount:
		return Lower
	}
	return Higher
}
