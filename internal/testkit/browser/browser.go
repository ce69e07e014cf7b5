// Package browser drives headless Chromium and Firefox, for the page's tests and benchmark.
package browser

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Start starts the Chromium at a path. Tabs are opened in the context that it returns.
func Start(program string) (ctx context.Context, stop func(), err error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it will not start as root otherwise
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	stop = func() {
		cancel()
		release()
	}
	if err := chromedp.Do(ctx); err != nil {
		stop()
		return nil, nil, err
	}
	return ctx, stop, nil
}

// A Tab notes every request for anything but a file that it was told to open, and all that reaches the console.
type Tab struct {
	context.Context
	Close func()

	mu         sync.Mutex
	opened     string
	complaints []string
}

// NewTab opens an empty tab.
func NewTab(browser context.Context) (*Tab, error) {
	t := new(Tab)
	t.Context, t.Close = chromedp.NewContext(browser)
	return t, chromedp.Listen(t, t.hear)
}

func (t *Tab) hear(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL != t.opened && !strings.HasPrefix(e.Request.URL, "data:") {
			t.complaints = append(t.complaints, "request: "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		t.complaints = append(t.complaints, fmt.Sprint("exception: ", e.ExceptionDetails.Text, " ", e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		t.complaints = append(t.complaints, fmt.Sprint("console: ", e.Type))
	case *log.EventEntryAdded:
		t.complaints = append(t.complaints, "log: "+e.Entry.Text)
	}
}

// Complaints returns what the tab has noted.
func (t *Tab) Complaints() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]string{}, t.complaints...)
}

// Open loads a file, given by its absolute path.
func (t *Tab) Open(path string) error {
	address := fileURL(path)
	t.mu.Lock()
	t.opened = address
	t.mu.Unlock()
	return chromedp.Do(t, chromedp.Navigate(address))
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

// A Page is what tests need of either browser.
type Page interface {
	Text(expression string) (string, error)
}

// Text is Eval for a string.
func (t *Tab) Text(expression string) (string, error) { return Eval[string](t, expression) }

// Eval returns the value of a JavaScript expression, awaiting it if it is a promise.
func Eval[T any](t *Tab, expression string) (T, error) {
	return chromedp.Run(t, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Await waits until an element's text holds some words.
func Await(p Page, selector, words string) error {
	const wait = `(async (selector, words) => {
		const text = () => document.querySelector(selector)?.textContent ?? "(no such element)";
		for (const end = Date.now() + 30000; !text().includes(words) && Date.now() < end;) await new Promise((go) => setTimeout(go, 10));
		return text();
	})(%q, %q)`
	text, err := p.Text(fmt.Sprintf(wait, selector, words))
	if err == nil && !strings.Contains(text, words) {
		return fmt.Errorf("%s says %.300q, not %q", selector, text, words)
	}
	return err
}
