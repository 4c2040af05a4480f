package lab

import (
	"context"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/brokerlab/brokerlab/internal/output/report"
)

const labModule = "github.com/brokerlab/brokerlab"

// archivedCommit is filled in by git archive. Go finds no commit for a build from such an archive.
const archivedCommit = "$Format:%H$"

// Version is that of the lab in this program.
func Version() string { return moduleVersion(labModule) }

// moduleVersion returns the version of a module that is linked into this program.
func moduleVersion(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			switch {
			case module.Path != path:
			case module.Replace != nil:
				return module.Replace.Version
			case module == &info.Main && module.Version == "(devel)" && !strings.HasPrefix(archivedCommit, "$"):
				return archivedCommit
			default:
				return module.Version
			}
		}
	}
	return "(unknown)"
}

// thisMachine leaves out what the system will not tell.
func thisMachine(ctx context.Context) report.Machine {
	machine := report.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.NumCPU()}
	if cpus, err := cpu.InfoWithContext(ctx); err == nil && len(cpus) > 0 {
		machine.CPU = cpus[0].ModelName
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		machine.MemoryBytes = memory.Total
	}
	return machine
}
