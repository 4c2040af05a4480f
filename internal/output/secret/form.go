package secret

import (
	"regexp"
	"strings"
)

// This file finds the secrets that a text gives away by its form.

var (
	// userInfo is looser than url.Parse, since a password with bare punctuation is as secret as any. A long name
	// with no password is a token.
	userInfo = regexp.MustCompile(`://(?:[^/:@\s"]*:([^\s"@]+(?:@[^\s"@,]*)*)|([^/:@\s"]{8,}))@`)
	// afterPort is what seems a password in http://host:80/a@b.
	afterPort = regexp.MustCompile(`\A\d{1,5}[/?#,']`)

	// namedValue follows a name: in quotes, which may themselves be escaped, or bare.
	namedValue = regexp.MustCompile(`\A(?:=>|[:=])[ \t]*(?:\\"(.*?)\\"|"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|` +
		`(?:(?i:bearer|basic) +)?([^\s"'\\,;&=:{}\[\]()|>][^\s"'\\,;&{}\[\]()]*))`)

	plainValue = regexp.MustCompile(`\A(?:(?i:true|false|yes|no|on|off|none|null|nil)|\d\d?|.*\{n\}.*|)\z`)
)

// isPlain reports whether a value is a switch, a small number or a placeholder, whatever its name is.
func isPlain(value string) bool { return plainValue.MatchString(value) || isPlaceholder(value) }

func inURLs(text string) (spans []span) {
	for _, match := range userInfo.FindAllStringSubmatchIndex(text, -1) {
		if s := matched(match, 0); !isPlaceholder(text[s.from:s.to]) && !afterPort.MatchString(text[s.from:s.to]) {
			spans = append(spans, s)
		}
	}
	return spans
}

var placeholder = regexp.MustCompile(`\A\{\w+\}\z`)

// isPlaceholder reports whether a text is one of the words that the lab fills in, such as {url}.
func isPlaceholder(text string) bool { return placeholder.MatchString(text) }

func afterNames(text string) (spans []span) {
	const longestEnding = 24
	for at := 0; at < len(text); at++ {
		if text[at] != ':' && text[at] != '=' {
			continue
		}
		if !surelySecret(strings.TrimRight(text[max(at-longestEnding, 0):at], "\\\"' \t")) {
			continue
		}
		if match := namedValue.FindStringSubmatchIndex(text[at:]); match != nil {
			if s := matched(match, at); !isPlain(text[s.from:s.to]) {
				spans = append(spans, s)
			}
			at += match[1] - 1
		}
	}
	return spans
}

// matched is the one group of a pattern that took part in a match.
func matched(match []int, offset int) span {
	group := 2
	for match[group] < 0 {
		group += 2
	}
	return span{offset + match[group], offset + match[group+1]}
}

// valuesIn lists the secrets that a text gives away.
func valuesIn(text string) (values []string) {
	for _, s := range append(inURLs(text), afterNames(text)...) {
		value := text[s.from:s.to]
		beforeAt, _, _ := strings.Cut(value, "@") // a URL's password may end at its first @ as well as at its last
		values = append(values, value, beforeAt)
	}
	return values
}
