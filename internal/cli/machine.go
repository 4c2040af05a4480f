package cli

import "github.com/spf13/cobra"

func (a *app) machineCommands() []*cobra.Command { return nil }
