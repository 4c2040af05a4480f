package scenario

import (
	"strings"
	"testing"
)

func TestMistakesInFaults(t *testing.T) {
	for text, want := range map[string]string{
		"nodes: 3\nsteps: [power_cut]":                          "needs to know which of the 3 nodes",
		"nodes: 3\nsteps: [{power_cut: {node: 1, nodes: [2]}}]": "node and nodes both choose",
		"nodes: 3\nsteps: [{kill: {nodes: [1, 1]}}]":            "names a node twice",
		"nodes: 3\nsteps: [{pause: {nodes: [1, 4]}}]":           "no node 4",
		"nodes: 3\nsteps: [{pause: {nodes: []}}]":               "the list is empty",
		"steps: [disk]":                 "disk needs a value",
		"steps: [{disk: {fault: ful}}]": `did you mean "full"`,
		"steps: [heal]":                 "heal has nothing to do",
		"steps: [{publish: {topic: a}}, {corrupt: {message: 1}}]":                      "needs a node that is down",
		"steps: [{publish: {topic: a}}, kill, {corrupt: {message: 2}}]":                "no message 2",
		"steps: [kill, {restart: {wait: false, within: 1s}}]":                          "no effect with wait: false",
		"tags: [cost]\nsteps: [write_back]":                                            "no cost can be measured",
		"rounds: 2\nsteps: [power_cut]":                                                "no cost can be measured",
		"nodes: 3\nsteps: [write_back, {disk: {node: 1, fault: full}}, heal, restart]": "",
	} {
		_, err := Parse("s.yaml", []byte("format: 1\nid: s\n"+text+"\nobserve: {one: '1'}\n"), testBrokers)
		if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
