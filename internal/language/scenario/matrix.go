package scenario

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brokerlab/brokerlab/internal/base/yamlfile"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

// Parameter is one name of a matrix, with the value that a row gives it.
type Parameter struct {
	Name string
	node *node
	word string // for the row's id
}

// Parameters are a row's, in the order of the file.
type Parameters []Parameter

// Values returns nil for a scenario with no matrix.
func (all Parameters) Values() (values map[string]facts.Value) {
	for _, p := range all {
		if values == nil {
			values = map[string]facts.Value{}
		}
		values[p.Name] = facts.Normalize(p.node.Value())
	}
	return values
}

// Setting returns the argument of --set that picks this value.
func (p Parameter) Setting() string {
	text := p.node.Raw()
	if back := yamlfile.Parse("", []byte("["+text+"]")); back.Err() != nil || len(back.Root.List()) != 1 || back.Root.List()[0].Value() != p.node.Value() {
		text = strconv.Quote(text)
	}
	return p.Name + "=" + text
}

// rowSeparator parts a row's id into that of its file and its parameters.
const rowSeparator = "--"

var (
	parameterName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	parameterUse  = regexp.MustCompile(`\$(\$|[a-z][a-z0-9_]*)`)
	unfitForID    = regexp.MustCompile(`[^A-Za-z0-9_-]`)

	matrixSchema = mapOf(schema{"pattern": parameterName.String()}, listOf(kind[*node]{schema: typed("string", "number", "boolean")}).schema)
)

// Overrides are the values that --set gives, by name.
type Overrides map[string][]*node

// ReadOverrides reads the arguments of --set.
func ReadOverrides(settings []string) (Overrides, error) {
	set := Overrides{}
	for _, setting := range settings {
		name, values, _ := strings.Cut(setting, "=")
		file := yamlfile.Parse("--set "+name, []byte("["+values+"]"))
		switch {
		case !parameterName.MatchString(name) || strings.TrimSpace(values) == "":
			return nil, yamlfile.Mistakef("--set takes a name of a matrix and its values, as in --set prefetch=5,50; not %q", setting)
		case set[name] != nil:
			return nil, yamlfile.Mistakef("--set gives %s twice; write its values in one list, with commas", name)
		}
		set[name] = readValues(file.Root)
		if err := file.Err(); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func readValues(list *node) []*node {
	return filled(listOf(kind[*node]{read: func(n *node) *node {
		n.Text() // says what is wrong with anything but a single value
		return n
	}})).read(list)
}

// rowsOf lists the rows of a file. With no matrix it has one, with no parameters. After a mistake it has none.
func rowsOf(file *yamlfile.File, set Overrides) []Parameters {
	matrix, rows := file.Root.Get("matrix"), []Parameters{nil}
	if matrix == nil {
		return rows
	}
	if len(matrix.Entries()) == 0 {
		matrix.Errorf("the matrix is empty; give it a line such as prefetch: [1, 10]")
	}
	for _, list := range matrix.Entries() {
		name, values := list.Name(), readValues(list)
		if !parameterName.MatchString(name) {
			list.Key.Errorf("%.60q will not do as a name; use lower-case letters, digits and _", name)
		}
		checkName(list)
		if set[name] != nil {
			values = set[name]
		}
		if len(rows)*len(values) > maxRows {
			matrix.Errorf("this matrix has more than the limit of %d rows", maxRows)
			return nil
		}
		var longer []Parameters
		words := wordsFor(values)
		for _, row := range rows {
			for i, value := range values {
				longer = append(longer, append(slices.Clip(row), Parameter{name, value, words[i]}))
			}
		}
		rows = longer
	}
	if file.Err() != nil {
		return nil
	}
	return rows
}

// wordsFor spells values for ids. Where two differ only in characters that an id cannot hold, each that has one gains
// a hash of its text, so that its id does not depend on the order of the list.
func wordsFor(values []*node) []string {
	words, uses := make([]string, len(values)), map[string]int{}
	for i, value := range values {
		words[i] = unfitForID.ReplaceAllString(value.Raw(), "_")
		uses[words[i]]++
	}
	for i, value := range values {
		if uses[words[i]] > 1 && words[i] != value.Raw() {
			sum := sha256.Sum256([]byte(value.Raw()))
			words[i] += fmt.Sprintf("%x", sum[:3])
		}
	}
	return words
}

// fillIn puts a row's values in place of their names, in all but the keys that say what the file is.
func (all Parameters) fillIn(root *node) {
	var known []string
	for _, p := range all {
		known = append(known, "$"+p.Name)
	}
	fill := func(n *node) {
		if i := slices.Index(known, n.Raw()); i >= 0 {
			n.Become(all[i].node)
			return
		}
		filled := parameterUse.ReplaceAllStringFunc(n.Raw(), func(use string) string {
			switch i := slices.Index(known, use); {
			case i >= 0:
				return all[i].node.Raw()
			case use != "$$":
				n.Errorf("the matrix has no %.60s%s; write $$ for a dollar", use, strings.TrimSuffix(yamlfile.Choices(use, known), "?"))
			}
			return "$"
		})
		if filled != n.Raw() {
			n.BecomeText(filled)
		}
	}
	for _, value := range root.Entries() {
		if !slices.Contains([]string{"format", "id", "matrix"}, value.Name()) {
			value.Scalars(fill)
		}
	}
}

// Sweep is what the rows of a matrix have in common.
type Sweep struct {
	ID         string   `json:"id"`
	Title      string   `json:"title,omitempty"` // with "…" for each value, as is the question
	Question   string   `json:"question,omitempty"`
	Parameters []string `json:"parameters"` // in the order of the file
}

// sweepOf reads a file whose names have not been filled in yet.
func (all Parameters) sweepOf(root *node) *Sweep {
	open := func(key string) string {
		words, _ := root.Get(key).Value().(string)
		return parameterUse.ReplaceAllStringFunc(strings.Join(strings.Fields(words), " "), func(use string) string {
			if use == "$$" {
				return "$"
			}
			return "…"
		})
	}
	sweep := &Sweep{Title: open("title"), Question: open("question")}
	for _, p := range all {
		sweep.Parameters = append(sweep.Parameters, p.Name)
	}
	return sweep
}

func (all Parameters) idOf(file string) string {
	parts := []string{file}
	for _, p := range all {
		parts = append(parts, p.Name+"-"+p.word)
	}
	return strings.Join(parts, rowSeparator)
}

// String words a row, as in "prefetch 10, size 2MiB".
func (all Parameters) String() string {
	parts := make([]string, len(all))
	for i, p := range all {
		parts[i] = p.Name + " " + yamlfile.Printable(p.node.Raw())
	}
	return strings.Join(parts, ", ")
}

// IsID reports whether a name will do as the id of a scenario or of a row.
func IsID(name string) bool { return idPattern.MatchString(name) }

// FileIDOf returns the part of a row's id that is its file's.
func FileIDOf(id string) string {
	id, _, _ = strings.Cut(id, rowSeparator)
	return id
}
