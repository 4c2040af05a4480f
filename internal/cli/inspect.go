package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
)

func (a *app) inspectCommand() *cobra.Command {
	i, shared := &inspect.Job{}, a.newRunFlags()
	cmd := &cobra.Command{
		Use:   "inspect FILE|DIR|- ... | --target TARGET -- COMMAND...",
		Short: "Load your own topology into a real broker, and learn where its messages go",
		Long: `Load your topology into a real broker, and send real messages down each path. It reads RabbitMQ definitions, the
JSON of JetStream streams and consumers, and Kubernetes YAML, from files or with - from standard input. Given a command, it
starts that as drill would, and inspects what it declares. Users, passwords, shovels, federation links and outside sources
are never loaded.

Findings are facts about the topology, so it exits 0 with them, unless --fail-on names them or they differ from
--baseline: then 1. It exits 2 on a wrong call or file, and 3 when the lab could not tell, or could not try a kind that
--fail-on names.`,
		Example: `  brokerlab inspect definitions.json --out out
  brokerlab inspect definitions.json --rabbitmq 3.13.7,4.2.5 --as rabbitmq-quorum
  helm template . | brokerlab inspect - --fail-on problems
  brokerlab inspect --target rabbitmq-classic -- celery -A tasks worker`,
		Annotations:       map[string]string{takesAnyText: "arguments"},
		Args:              needs(cobra.MinimumNArgs(1)),
		ValidArgsFunction: cobra.FixedCompletions([]string{"json", "yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			i.IsService, i.AfterDash = cmd.Flags().Changed("target"), cmd.ArgsLenAtDash() == 0
			switch {
			case i.IsService && !i.AfterDash:
				return errors.New("--target is for a command, with -- before it and no file, as in: brokerlab inspect --target TARGET -- ./service")
			case !i.IsService && cmd.Flags().Changed("start-within"):
				return errors.New("--start-within is for a command, and needs --target")
			}
			if i.Request, err = shared.request(cmd); err != nil {
				return err
			}
			i.Args, i.Stdin = args, cmd.InOrStdin()
			return exitOf(i.Run(cmd.Context()))
		},
	}
	cmd.Flags().StringVar(&i.As, "as", "", "also try the files with their queues converted to this `target`")
	cmd.Flags().StringSliceVar(&i.FailOn, "fail-on", nil, "exit 1 on a finding of one of these `kinds`, or with problems on any problem")
	cmd.Flags().StringVar(&shared.bound.Out, "out", "", "write report.html, topology.json, the scenarios and compare's other files into `DIR`")
	cmd.Flags().StringVar(&i.Target, "target", "", "start the command after -- on this `TARGET`, and inspect what it declares")
	cmd.Flags().DurationVar(&i.StartWithin, "start-within", time.Minute, "how long that command has to connect, and then to declare a queue")
	shared.addBrokers(cmd, "baseline", "accept", "full", "verbose")
	return cmd
}
