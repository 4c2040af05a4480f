package secret

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// OfProgram knows the secrets in a program's arguments, and in its variables, each of which is NAME=VALUE.
func OfProgram(command, env []string) Mask {
	values := inWords(command)
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		values = append(values, inNamed(name, value)...)
	}
	return Mask{}.With(values...)
}

func inWords(words []string) (values []string) {
	for i, word := range words {
		if name, value, named := strings.Cut(word, "="); named && namePattern.MatchString(name) {
			values = append(values, inNamed(name, value)...)
		} else if strings.HasPrefix(word, "-") && i+1 < len(words) && !strings.HasPrefix(words[i+1], "--") {
			values = append(values, inNamed(word, words[i+1])...)
		}
		values = append(values, valuesIn(word)...)
		if script, err := shellquote.Split(word); err == nil && len(script) > 1 { // as after sh -c
			values = append(values, inWords(script)...)
		}
	}
	return values
}

func inNamed(name, value string) []string {
	if atEnd, anywhere := suggests(name); atEnd || anywhere && len(value) >= byWeakName {
		return append(valuesIn(value), value)
	}
	if inner, rest, named := strings.Cut(value, "="); named && namePattern.MatchString(inner) { // as in --env=KEY=value
		return append(valuesIn(value), inNamed(inner, rest)...)
	}
	return valuesIn(value)
}

// LeftOut stands for the value of an argument.
const LeftOut = "…"

var namePattern = regexp.MustCompile(`\A-{0,2}[A-Za-z_][\w.-]*\z`)

// Outline names a program and its arguments, and leaves out their values, as any of them may be a secret. The
// program's name runs up to its first file, as in "env A=… python3 worker.py".
func (m Mask) Outline(command []string) []string {
	words, naming := slices.Clone(command), true
	for i, word := range command {
		name, value, named := strings.Cut(word, "=")
		_, notOnPath := exec.LookPath(word)
		info, notFile := os.Stat(word)
		afterFlag := i > 0 && strings.HasPrefix(command[i-1], "-") && !strings.Contains(command[i-1], "=")
		switch {
		case named && namePattern.MatchString(name) && strings.Trim(value, "=") != "": // else it may be Base64
			if !isPlaceholder(value) {
				words[i] = name + "=" + LeftOut
			}
		case isPlaceholder(word), word == "--", strings.HasPrefix(word, "--") && namePattern.MatchString(word):
			naming = naming && word == "--"
		case strings.HasPrefix(word, "-") && namePattern.MatchString(word):
			if len(word) > 2 { // the value may be joined to the letter
				words[i] = word[:2] + LeftOut
			}
		case naming && notFile == nil && info.Mode().IsRegular():
			naming = isInterpreter(word)
		case i == 0, naming && !afterFlag && notOnPath == nil:
		default:
			words[i], naming = LeftOut, false
		}
		words[i] = m.HideKnown(words[i])
	}
	return words
}

var interpreter = regexp.MustCompile(`[/\\](env|(ba|z|da)?sh|python[\d.]*|node|java|ruby|perl|php|dotnet)(\.exe)?\z`)

// isInterpreter reports whether a path leads to a program that runs the file named after it.
func isInterpreter(path string) bool { return interpreter.MatchString(path) }
