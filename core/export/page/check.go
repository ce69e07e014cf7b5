package page

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/evpipe/evpipe/core/bundle"
	"github.com/evpipe/evpipe/core/internal/htmlzip"
	"github.com/evpipe/evpipe/core/keys"
	"github.com/evpipe/evpipe/core/model"
	"github.com/evpipe/evpipe/core/x/lazy"
)

// An OtherVersionError says that this build cannot tell whether a page was edited.
type OtherVersionError struct{ Theirs, Ours string }

func (e *OtherVersionError) Error() string {
	return fmt.Sprintf("the page claims render version %s, and this evpipe renders %s", e.Theirs, e.Ours)
}

const longestStamp = 4 << 20

var stamp = lazy.Regexp(htmlzip.Mark + ` content="([\w.-]{1,32})">(?:\s*<meta name="evpipe-pins" content="([\w+/=]*)">)?`)

// Check renders a bundle that was opened from a page, and compares the two. The
// error is a bundle.InvalidError if they differ, or else may be an OtherVersionError.
func Check(b *bundle.Bundle) error {
	head, err := io.ReadAll(io.NewSectionReader(b.Page(), 0, longestStamp))
	if err != nil {
		return err
	}
	found := stamp().FindSubmatch(head)
	if found == nil {
		return edited("it names no render version")
	}
	var pins model.Pins
	claimed, err := base64.StdEncoding.DecodeString(string(found[2]))
	sound := err == nil && json.Unmarshal(claimed, &pins) == nil && possible(pins, b)
	// An exporter is given the judgment less the waivers that had expired.
	exported := *b
	exported.Judgment = b.Judgment.Without(pins.Expired)
	traces, err := surveyTraces(b.Runs)
	if err != nil {
		return err
	}
	switch ours, err := versionOf(&exported, traces); {
	case err != nil:
		return err
	case ours != string(found[1]):
		return &OtherVersionError{string(found[1]), ours}
	case !sound:
		return edited("it claims pins that this bundle cannot have met")
	}
	// A browser shows the same page with a byte order mark or CRLF, which mail and git may add.
	start := int64(len(head) - len(bytes.TrimPrefix(head, []byte("\uFEFF"))))
	same := &comparer{page: bufio.NewReaderSize(io.NewSectionReader(b.Page(), start, b.Page().Size()), 64<<10)}
	if err := Render(same, &exported, pins); err != nil {
		return err
	}
	if _, err := same.page.ReadByte(); !errors.Is(err, io.EOF) {
		return edited("it has text after its end")
	}
	return nil
}

func edited(why string) error {
	return &bundle.InvalidError{Problem: "the page was edited, or saved again by a browser: " + why + ". Trust nothing that it shows, and ask for the original"}
}

// possible holds the pins that a page claims to names in its bundle, so that they can carry no other text.
func possible(pins model.Pins, b *bundle.Bundle) bool {
	signers, checkers, importers := append(keys.Fingerprints(b.Signers), ""), []string{}, []string{}
	for _, block := range b.Policy.Checkers {
		checkers = append(checkers, block.Address())
	}
	for _, block := range b.Policy.Importers {
		if importers = append(importers, block.Address()); block.IsDerived() {
			checkers = append(checkers, "importer."+block.Address())
		}
	}
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
	}
	const afterEveryDay = "~"
	return slices.Contains(signers, pins.Key) && within(pins.Vouched, checkers) && within(pins.Unsourced, importers) &&
		within(pins.Expired, b.Judgment.ExpiredWaivers(b.Policy, afterEveryDay))
}

// A comparer fails at the first byte written that is not the page's next.
type comparer struct {
	page  *bufio.Reader
	lines int
}

func (c *comparer) Write(want []byte) (int, error) {
	for line := range bytes.Lines(want) {
		text, ends := bytes.CutSuffix(line, []byte("\n"))
		same := true
		for chunk := range slices.Chunk(text, c.page.Size()) {
			same = same && c.take(chunk)
		}
		if !same || ends && !c.take([]byte("\n")) && !c.take([]byte("\r\n")) {
			return 0, edited(fmt.Sprintf("line %d is not what its bundle renders to", c.lines+1))
		}
		if ends {
			c.lines++
		}
	}
	return len(want), nil
}

func (c *comparer) take(text []byte) bool {
	if next, _ := c.page.Peek(len(text)); !bytes.Equal(next, text) {
		return false
	}
	_, err := c.page.Discard(len(text))
	return err == nil
}
