package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers/topology"
)

// diagram is what the page lays out for one vhost. Every arrow is a way that a message was seen to take.
type diagram struct {
	Vhost  string  `json:"vhost"`
	Boxes  []*box  `json:"boxes"`
	Arrows []arrow `json:"arrows"`
}

// box is a queue, an exchange or a dead end.
type box struct {
	Shape    string `json:"shape"` // "exchange", "queue" or "lost"
	Name     string `json:"name"`
	Type     string `json:"type"`
	Findings []Kind `json:"findings"`
	Tone     string `json:"tone"`
	Like     int    `json:"like"` // the same for boxes that the page may draw as one
}

type arrow struct {
	From  int    `json:"from"`
	To    int    `json:"to"`
	Kind  string `json:"kind"` // "publish", "dead", "retry" or "lost"
	Label string `json:"label"`
}

const (
	// A diagram of more boxes has those that are wired alike folded into one: first queues, and then exchanges too.
	mostBoxes = 45
	// foldDepth is how many arrows away two boxes must still be wired alike.
	foldDepth = 8
)

func (h *journeys) diagram(findings []Finding) *diagram {
	d, places, cell := &diagram{Vhost: h.Loaded.Vhost}, map[[2]string]int{}, h.cells[topology.ProbePaths]
	add := func(shape, name, kind string) int {
		places[[2]string{shape, name}], d.Boxes = len(d.Boxes), append(d.Boxes, &box{Shape: shape, Name: name, Type: kind, Like: len(d.Boxes)})
		return len(d.Boxes) - 1
	}
	for _, name := range sortedKeys(h.Queues) {
		add("queue", name, h.Queues[name].Type)
	}
	for _, name := range sortedKeys(h.Destinations) {
		if h.roles.deadOnly[name] {
			continue
		}
		from, keys := add("exchange", name, h.Destinations[name].Type), map[string]bool{}
		for _, queues := range h.Destinations[name].Routes {
			for _, queue := range queues {
				keys[queue] = true
			}
		}
		for _, queue := range sortedKeys(keys) {
			d.Arrows = append(d.Arrows, arrow{From: from, To: places[[2]string{"queue", queue}], Kind: "publish"})
		}
	}
	for from, name := range sortedKeys(h.Queues) {
		kind, label := "dead", ""
		if h.roles.waits[name] {
			kind, label = "retry", "after "+span(h.Queues[name].TTL)
		}
		for _, to := range outcomeOf(h.Rejected[name], cell).To {
			d.Arrows = append(d.Arrows, arrow{from, places[[2]string{"queue", to}], kind, label})
		}
	}
	for _, f := range findings {
		shape := map[bool]string{true: "exchange", false: "queue"}[f.onDestination]
		place, drawn := places[[2]string{shape, f.Subject}]
		if f.Vhost != d.Vhost || !drawn || f.Kind == Refused || f.Kind == PolicyIgnored {
			continue
		}
		if b := d.Boxes[place]; f.Level != Note {
			b.Findings, b.Tone = append(b.Findings, f.Kind), cmp.Or(b.Tone, f.tone())
		}
		if route := h.Queues[f.Subject].DeadLetters; f.Kind == DeadLettersLost && route != nil {
			under := "lost with " + few(quoted(h.lostKeys(f.Subject)), 1)
			if route.Missing {
				under = "does not exist"
			} else if h.lostKeys(f.Subject) == nil {
				under = "lost further on"
			}
			d.Arrows = append(d.Arrows, arrow{From: place, To: add("lost", cmp.Or(route.Exchange, "the default exchange"), under), Kind: "lost"})
		}
	}
	if len(d.Boxes) > mostBoxes && d.markAlike(false) > mostBoxes {
		d.markAlike(true)
	}
	return d
}

// markAlike finds boxes that have the same type and problems, and arrows of the same kinds to boxes that are alike in
// turn. It returns how many sorts there are.
func (d *diagram) markAlike(exchangesToo bool) int {
	marks := make([]string, len(d.Boxes))
	for i, b := range d.Boxes {
		switch {
		case b.Shape == "lost" && exchangesToo:
			marks[i] = b.Shape
		case b.Shape == "queue" || exchangesToo:
			marks[i] = fmt.Sprint(b.Shape, b.Type, b.Findings)
		default:
			marks[i] = fmt.Sprint(b.Shape, b.Type, b.Name)
		}
	}
	classes := number(marks)
	for range foldDepth {
		near := make([]map[string]bool, len(d.Boxes))
		for i := range near {
			near[i] = map[string]bool{}
		}
		for _, a := range d.Arrows {
			near[a.From][fmt.Sprint(">", a.Kind, a.Label, classes[a.To])], near[a.To][fmt.Sprint("<", a.Kind, a.Label, classes[a.From])] = true, true
		}
		for i := range marks {
			marks[i] = fmt.Sprint(classes[i], " ", strings.Join(slices.Sorted(maps.Keys(near[i])), " "))
		}
		classes = number(marks)
	}
	for i, b := range d.Boxes {
		b.Like = classes[i]
	}
	return slices.Max(classes) + 1
}

// number gives equal marks equal numbers, from 0 in the order in which they first appear.
func number(marks []string) []int {
	numbers, known := make([]int, len(marks)), map[string]int{}
	for i, mark := range marks {
		if _, seen := known[mark]; !seen {
			known[mark] = len(known)
		}
		numbers[i] = known[mark]
	}
	return numbers
}
