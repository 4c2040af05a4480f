package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/internal/engine/disk"
	"github.com/brokerlab/brokerlab/internal/engine/docker"
	"github.com/brokerlab/brokerlab/internal/engine/install"
)

// Finding says whether a launcher can start the default version of a broker here.
type Finding struct {
	Launcher string
	Can      bool
	Words    string // how it would, or what to do about it
}

// Survey looks at what each launcher would do for a broker. It starts nothing, and asks no registry.
func Survey(ctx context.Context, broker drivers.Broker) []Finding {
	can, words := install.Survey(ctx, broker)
	return []Finding{surveyDocker(ctx, broker), {Local, can, words}}
}

// SurveyDisks says whether each launcher can give nodes the lab's own disks. It mounts one for a moment.
func SurveyDisks(ctx context.Context) []Finding {
	findings := []Finding{{Docker, true, "the engine runs on this kernel, and is given the lab's FUSE mounts"}, {Local, true, "a FUSE file system can be mounted"}}
	e, err := docker.Connect(ctx)
	if err == nil {
		err = errors.Join(e.CheckShares(ctx), e.Close())
	}
	cannotMount := tryMount()
	for i, err := range []error{cmp.Or(err, cannotMount), cannotMount} {
		if err != nil {
			findings[i].Can, findings[i].Words = false, err.Error()
		}
	}
	return findings
}

func tryMount() error {
	if err := disk.Check(false); err != nil {
		return err
	}
	space, err := newWorkspace(tempDir())
	if err != nil {
		return err
	}
	mounted, err := disk.Mount(filepath.Join(space.dir, nodeName(1)), false)
	if err == nil {
		space.disks = []Disk{mounted}
	}
	return errors.Join(err, space.remove())
}

// SurveyLocalPartition says whether local nodes can be cut off from each other. Containers always can.
func SurveyLocalPartition() Finding {
	return Finding{Local, noLocalPartition == "", cmp.Or(noLocalPartition, "the nodes' own traffic goes through the lab; docker can do it too")}
}

func surveyDocker(ctx context.Context, broker drivers.Broker) Finding {
	if broker.Recipe.Image.Name == "" {
		return Finding{Docker, false, broker.Title + " has no image"}
	}
	e, err := docker.Connect(ctx)
	if err != nil {
		return Finding{Docker, false, fmt.Sprintf("%v; %s", err, dockerRemedy(err))}
	}
	defer e.Close() //nolint:errcheck // only read
	names := imageNames(broker, "", broker.DefaultVersion)
	found, err := e.Present(ctx, names)
	switch {
	case err == nil:
		return Finding{Docker, true, fmt.Sprintf("engine %s has the image %s", e.Version, found.Name)}
	case os.Getenv(NoPullEnv) != "":
		return Finding{Docker, false, fmt.Sprintf("engine %s lacks %s, and %s is set; %s", e.Version, names[0], NoPullEnv, dockerRemedy(err))}
	}
	return Finding{Docker, true, fmt.Sprintf("engine %s will try to pull %s; %s", e.Version, names[0], dockerRemedy(err))}
}
