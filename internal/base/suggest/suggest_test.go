package suggest

import "testing"

func TestClosest(t *testing.T) {
	known := []string{"packers", "lost", "last", "n", "größe"}
	for word, want := range map[string]string{
		"packer": "packers", "PACKERS": "packers", "pakcers": "packers", "lust": "last", "große": "größe", "x": "", "": "", "shipping": "",
	} {
		if got := Closest(word, known); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestHint(t *testing.T) {
	if near, far := Hint("domed", []string{"doomed"}), Hint("domed", nil); near != `; did you mean "doomed"?` || far != "" {
		t.Errorf("got %q and %q", near, far)
	}
}
