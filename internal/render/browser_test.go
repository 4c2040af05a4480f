//go:build browser

package render

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/brokerlab/brokerlab/internal/report"
)

// startBrowser returns a context in which each test opens a tab of its own.
func startBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1360, 900), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium will not start as root with one
	)
	for _, flag := range []string{
		"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run", "disable-smooth-scrolling",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, release := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(release)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// tab shows one report. The test fails if the page says anything on its console, or asks for anything.
type tab struct {
	*testing.T
	ctx     context.Context
	address string
}

func newTab(browser context.Context, t *testing.T, r *report.Report) tab {
	address := (&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(folderOf(t, r), HTMLFile))}).String()
	ctx, stop := chromedp.NewContext(browser)
	var mu sync.Mutex
	var complaints []string
	err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if event.Request.URL != address && event.Request.URL != "data:," {
				complaints = append(complaints, "a request for "+event.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, fmt.Sprint(event.ExceptionDetails))
		case *runtime.EventConsoleAPICalled:
			complaints = append(complaints, fmt.Sprint("a call of console.", event.Type))
		case *log.EventEntryAdded:
			complaints = append(complaints, event.Entry.Text)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		mu.Lock()
		defer mu.Unlock()
		if len(complaints) > 0 {
			t.Errorf("the page made:\n%s", strings.Join(complaints, "\n"))
		}
	})
	return tab{t, ctx, address}
}

func (t tab) do(actions ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, 2*time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		t.Fatal(err)
	}
}

func (t tab) open(fragment string) {
	t.Helper()
	t.do(chromedp.Navigate("about:blank"), chromedp.Navigate(t.address+fragment))
}

func (t tab) click(selector string) {
	t.Helper()
	t.do(chromedp.Click(chromedp.CSS(selector)))
}

// choose picks an option, which a headless browser cannot do by mouse.
func (t tab) choose(selector, value string) {
	t.Helper()
	t.run(fmt.Sprintf(
		`{ const field = document.querySelector(%q); field.value = %q; field.dispatchEvent(new Event("input", {bubbles: true})) }`, selector, value))
}

func (t tab) run(script string) {
	t.Helper()
	t.do(chromedp.Evaluate[chromedp.Void](script))
}

// reopen loads the page afresh at its own address, as when that is pasted into another tab.
func (t tab) reopen() {
	t.Helper()
	hash, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("location.hash"))
	if err != nil {
		t.Fatal(err)
	}
	t.open(hash)
}

// expect waits until an expression has a value.
func (t tab) expect(expression, want string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		got, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err == nil && got == want {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s is %q (%v), want %q", expression, got, err, want)
		}
	}
}

// counts is an expression for the number of visible elements that match.
func counts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).length`, selector)
}

// shown is an expression for the texts of the visible elements that match.
func shown(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.textContent.trim().replace(/\s+/g, " ")).join("|")`, selector)
}
