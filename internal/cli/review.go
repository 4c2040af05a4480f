package cli

import "github.com/spf13/cobra"

func (a *app) reviewCommands() []*cobra.Command { return nil }
