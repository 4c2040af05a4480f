package launch

import (
	"errors"
	"regexp"
	"sync"
)

// loggedVersion finds a server's version in what it writes.
type loggedVersion struct {
	pattern *regexp.Regexp

	mu     sync.Mutex
	recent []byte
	found  string
}

func newLoggedVersion(after string) *loggedVersion {
	return &loggedVersion{pattern: regexp.MustCompile(regexp.QuoteMeta(after) + `(\S+)\s`)}
}

func (l *loggedVersion) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.found != "" {
		return len(p), nil
	}
	l.recent = append(l.recent[max(0, len(l.recent)-lineBytes):], p...) // a write may end in the middle of the words
	if match := l.pattern.FindSubmatch(l.recent); match != nil {
		l.found, l.recent = string(match[1]), nil
	}
	return len(p), nil
}

func (l *loggedVersion) version() (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.found == "" {
		return "", errors.New("its log has not named its version")
	}
	return l.found, nil
}
