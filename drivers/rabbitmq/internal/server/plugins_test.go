package server

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestANodeGetsThePluginsThatItNeeds(t *testing.T) {
	folder := t.TempDir()
	for name, needs := range map[string]string{
		"rabbit":              "kernel,ra",
		"ra":                  "kernel,\n\t'aten'",
		"aten":                "",
		"rabbitmq_management": "rabbit, cowboy",
		"cowboy":              "ssl",
		"rabbitmq_mqtt":       "rabbit,cowboy",
	} {
		dir := filepath.Join(folder, name+"-1.0.0-rc.1", "ebin")
		if err := os.MkdirAll(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		text := "{application, " + name + ", [{optional_applications, [rabbitmq_mqtt]}, {applications,\n[" + needs + "]}]}."
		if err := os.WriteFile(filepath.Join(dir, name+".app"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, dir := range neededApplications(folder, plugins) {
		got = append(got, filepath.Base(dir))
	}
	slices.Sort(got)
	want := []string{"aten-1.0.0-rc.1", "cowboy-1.0.0-rc.1", "ra-1.0.0-rc.1", "rabbit-1.0.0-rc.1", "rabbitmq_management-1.0.0-rc.1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	if err := os.WriteFile(filepath.Join(folder, "rabbitmq_stream-1.0.0.ez"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if got := neededApplications(folder, plugins); got != nil {
		t.Errorf("what an archive needs is not known, yet only these are kept: %v", got)
	}
}
