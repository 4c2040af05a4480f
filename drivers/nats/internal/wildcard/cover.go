package wildcard

import "strings"

// Wanted is a subject, and the number of the first owner that asked for it.
type Wanted struct {
	Subject string
	Owner   int
}

// Merge joins pairs of subjects that overlap, or are equal, until join takes no more. The earlier of a pair keeps its place.
func Merge(wanted []Wanted, join func(a, b Wanted) (subject string, ok bool)) (apart []Wanted) {
	var index Index
	joined := make([]bool, len(wanted))
	for next := range wanted {
		for grown, growing := next, true; growing; {
			growing = false
			for _, other := range index.Near(wanted[grown].Subject) {
				if other == grown || joined[other] {
					continue
				}
				early, late := min(other, grown), max(other, grown)
				had := wanted[early].Subject
				if subject, ok := join(wanted[early], wanted[late]); ok {
					wanted[early].Subject, joined[late], grown = subject, true, early
					if subject != had { // else it has already been compared with every earlier subject
						index.Add(subject, early)
						growing = true
					}
				}
			}
		}
		if !joined[next] {
			index.Add(wanted[next].Subject, next)
		}
	}
	for i, c := range wanted {
		if !joined[i] {
			apart = append(apart, c)
		}
	}
	return apart
}

func mergeTopics(topics []string, join func(a, b string) (string, bool)) (apart []string) {
	wanted := make([]Wanted, len(topics))
	for i, topic := range topics {
		wanted[i].Subject = topic
	}
	for _, c := range Merge(wanted, func(a, b Wanted) (string, bool) { return join(a.Subject, b.Subject) }) {
		apart = append(apart, c.Subject)
	}
	return apart
}

// Cover returns subjects that match all that the topics do, and do not overlap one another.
func Cover(topics []string) []string {
	return mergeTopics(topics, func(a, b string) (string, bool) {
		if !Collide(a, b) {
			return a, a == b
		}
		return Widen(a, b), true
	})
}

// Widen returns the narrowest subject that matches all that two overlapping ones do.
func Widen(a, b string) string {
	these, those := strings.Split(a, "."), strings.Split(b, ".")
	for i := range min(len(these), len(those)) {
		if these[i] == ">" || those[i] == ">" {
			return strings.Join(append(these[:i], ">"), ".")
		} else if these[i] != those[i] {
			these[i] = "*"
		}
	}
	return strings.Join(these, ".")
}

// Distinct drops each topic that lies within another, as the server refuses such filters.
func Distinct(topics []string) []string {
	return mergeTopics(topics, func(a, b string) (string, bool) {
		if Within(a, b) {
			return b, true
		}
		return a, Within(b, a)
	})
}
