package definitions

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/brokerlab/brokerlab/drivers/internal/jsonfile"
	"github.com/brokerlab/brokerlab/drivers/topology"
)

// ServesExchanges reports whether a policy does anything for an exchange. One whose federation was left out does.
func (p Policy) ServesExchanges() bool {
	return p.Definition["alternate-exchange"] != nil || p.Definition["shards-per-node"] != nil || p.Definition["max-length-bytes"] == Unlimited
}

// lookAround is what the broker's patterns have, and Go's lack. It only narrows what a pattern matches.
var lookAround = regexp.MustCompile(`\(\?<?[=!](?:[^()\\]|\\.|\([^()]*\))*\)`)

// mayMatch reports whether a policy's pattern can match a name.
func (p Policy) mayMatch() func(name string) bool {
	pattern, err := regexp.Compile(lookAround.ReplaceAllString(p.Pattern, ""))
	if err != nil {
		return func(string) bool { return true }
	}
	return pattern.MatchString
}

// AddStandIns makes a queue for each policy that matches none, as services declare theirs, and returns their names.
func (v *Vhost) AddStandIns() map[string]bool {
	made, own := map[string]bool{}, slices.Clone(v.Queues)
	own = slices.DeleteFunc(own, func(q Queue) bool { return strings.HasSuffix(q.Name, parked) && v.policy(q.Name+only) != nil }) // an edit's
	var names []string
	for _, p := range slices.Concat(v.Policies, v.OperatorPolicies) {
		matches := p.mayMatch()
		if p.ApplyTo == "exchanges" || p.ServesExchanges() && len(p.Definition) == 1 || slices.ContainsFunc(own, func(q Queue) bool { return matches(q.Name) }) {
			continue
		}
		name := nameFor(p.Pattern)
		switch {
		case name == "" || len(name) > maxName || strings.HasPrefix(name, "amq.") || !matches(name):
			v.NotTried = append(v.NotTried, fmt.Sprintf("the policy %s matches no queue, and the lab found no name for one", p.Name))
		case !made[name]:
			made[name], names = true, append(names, name)
			v.Queues = append(v.Queues, Queue{Object: Object{p.Vhost, name}, Durable: Is(true), Arguments: argumentsFor(p)})
		}
	}
	if names != nil {
		v.Changed = append(v.Changed, "Some policies match no queue of the files, so the lab made queues for them: "+strings.Join(names, ", ")+".")
	}
	return made
}

// argumentsFor asks for the type of queue that a policy is meant for.
func argumentsFor(p Policy) jsonfile.Table {
	meant := map[string]string{"classic_queues": "classic", "quorum_queues": "quorum", "streams": "stream"}[p.ApplyTo]
	for _, only := range [][2]string{{"delivery-limit", "quorum"}, {"dead-letter-strategy", "quorum"}, {"max-age", "stream"}} {
		if p.Definition[only[0]] != nil {
			meant = cmp.Or(meant, only[1])
		}
	}
	if meant == "" {
		return jsonfile.Table{}
	}
	return jsonfile.Table{"x-queue-type": meant}
}

// nameFor makes up a name that a pattern matches, or returns "".
func nameFor(pattern string) string {
	parsed, err := syntax.Parse(lookAround.ReplaceAllString(pattern, ""), syntax.Perl)
	if err != nil {
		return ""
	}
	name := spell(parsed.Simplify())
	if !strings.HasSuffix(pattern, "$") && (name == "" || strings.ContainsAny(name[len(name)-1:], ".-_")) {
		name += topology.AnyWord
	}
	return name
}

func spell(r *syntax.Regexp) (name string) {
	switch r.Op {
	case syntax.OpLiteral:
		return string(r.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "."
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(r.Rune, 2) {
			if c := min(max(bounds[0], 'a'), bounds[1]); unicode.IsGraphic(c) && (name == "" || unicode.IsLetter(c)) {
				name = string(c)
			}
		}
	case syntax.OpStar, syntax.OpPlus:
		name = spell(r.Sub[0])
		if name == "." && r.Sub[0].Op != syntax.OpLiteral {
			return topology.AnyWord
		}
	case syntax.OpCapture, syntax.OpAlternate:
		return spell(r.Sub[0])
	case syntax.OpConcat:
		for _, part := range r.Sub {
			name += spell(part)
		}
	}
	return name
}
