package report

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/evidence/facts"
)

func TestAStoryHasOneMessageAndWhatBefellIt(t *testing.T) {
	d := newDiary()
	d.add(facts.StepBegan, "", 2, facts.Event{})
	d.add(facts.Published, "publisher", 1, facts.Event{Count: 3})
	d.add(facts.Routed, "", 1, facts.Event{Count: 3})
	d.finish("worker", 1, drivers.None)
	d.finish("worker", 2, drivers.None)
	d.add(facts.Fault, "kill", 2, facts.Event{})
	d.add(facts.Exited, "worker", 0, facts.Event{Flag: true})
	d.finish("worker", 3, drivers.None)
	d.add(facts.Fault, "stall", 0, facts.Event{})
	d.send(4)
	d.add(facts.Exited, "worker", 0, facts.Event{}) // the lab's clean-up

	got := map[int][]string{}
	for _, story := range storiesOf(&Result{Figures: map[string]facts.Value{LostMeasure: []any{2, 4}, SuspectMeasure: []any{3, 2}}}, d.History()) {
		for _, line := range story.Lines {
			got[story.N] = append(got[story.N], line.Text)
		}
	}
	want := map[int][]string{
		2: {"#2 is sent", "worker gets #2", "worker acks #2", "kill"},
		3: {"#3 is sent", "kill", "worker exits, and is started again", "worker gets #3", "worker acks #3", "stall"},
		4: {"stall", "#4 is sent", "#4 confirmed"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStoriesAreBounded(t *testing.T) {
	d := newDiary()
	var lost []any
	for n := 1; n <= 100; n++ {
		d.finish("worker", 1, drivers.None)
		lost = append(lost, n)
	}
	stories := storiesOf(&Result{Figures: map[string]facts.Value{LostMeasure: lost}}, d.History())
	if lines := stories[0].Lines; len(stories) != maxStories || len(lines) != storyHead+storyTail || lines[storyHead].LeftOut != 200-len(lines) {
		t.Errorf("there are %d stories, and the first is %v", len(stories), lines)
	}
}
