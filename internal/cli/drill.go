package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brokerlab/brokerlab/internal/jobs/drill"
	"github.com/brokerlab/brokerlab/internal/language/scenario"
)

func (a *app) drillCommand() *cobra.Command {
	d, shared := &drill.Job{}, a.newRunFlags()
	cmd := &cobra.Command{
		Use:   "drill --target TARGET [flags] -- COMMAND...",
		Short: "Put your own worker through resets, restarts, signals and a bad body",
		Long: `Put your own worker, in any language, through these drills against a real broker:
` + strings.Join(drill.Names(), ", ") + `.
The last two need --once and --dependency.

The command is run with no shell, and started again when it exits. It gets AMQP_URL or NATS_URL, QUEUE, and on
JetStream STREAM and CONSUMER. In its arguments {url}, {host}, {port}, {user}, {password}, {vhost}, {queue},
{stream} and {consumer} are filled in. It reaches the broker through a relay, which reads its deliveries and acks.

Exits 1 when a drill fails; 2 on a wrong call, or a program that cannot be tried at all; 3 when none fails,
but the lab could not tell, as in kill and terminate with neither --done nor --ledger.`,
		Example: `  brokerlab drill --target rabbitmq-quorum --done 'done (\d+)' -- python3 worker.py
  brokerlab drill --target nats-jetstream --only kill,poison --out out -- ./worker --server {url}`,
		Annotations: map[string]string{takesAnyText: "arguments"},
		RunE: func(cmd *cobra.Command, command []string) (err error) {
			if cmd.ArgsLenAtDash() != 0 || len(command) == 0 {
				return errors.New("drill needs the worker's command, with -- before it, as in: brokerlab drill --target TARGET -- python3 worker.py")
			}
			if d.Request, err = shared.request(cmd); err != nil {
				return err
			}
			given := cmd.Flags().Changed
			d.Setup.Feed, d.Setup.Ledger, d.Setup.Dependency = given("feed"), given("ledger"), given("dependency")
			d.Command, d.Shaping = command, givenOf(cmd, "body", "header", "content-type")
			return exitOf(d.Run(cmd.Context()))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&d.Setup.Target, "target", "", "the one `TARGET` to run on")
	flags.StringArrayVar(&d.Load, "load", nil, "run in your own topology, from a `FILE` or folder that inspect takes; may be repeated")
	flags.StringVar(&d.Setup.Queue, "queue", "", "the `QUEUE` that it reads; on JetStream also STREAM/CONSUMER (default: "+drill.DefaultQueue+", or the only one of --load)")
	flags.StringVar(&d.Setup.Topic, "topic", "", "the routing `KEY` or subject of its messages (default: the queue's name, or one that --load routes to it)")
	flags.StringVar(&d.Setup.Body, "body", `{"n": {n}}`, "the `TEXT` of a message, with {n} for its number and {uuid} for an id of its own")
	flags.StringArrayVar(&d.Headers, "header", nil, "a header of each message, as `NAME=VALUE`, in which {n} and {uuid} work; may be repeated")
	flags.StringVar(&d.Setup.ContentType, "content-type", "", "the content `TYPE` of each message")
	flags.StringVar(&d.Feed, "feed", "", "your own sender makes the messages: a `COMMAND` that is run for each {n}, or that reads numbers and prints those that it has sent")
	flags.StringVar(&d.Setup.Poison, "poison", "<<not what it expects>>", "the `TEXT` of the bad body, which keeps the other messages' headers")
	flags.IntVar(&d.Setup.Count, "count", 20, "send `N` messages in steady")
	flags.StringVar(&d.Ledger, "ledger", "", "in place of --done, a `COMMAND` that prints the finished numbers, one to a line")
	flags.BoolVar(&d.Setup.Once, "once", false, "fail on work that is finished twice, and add the drill duplicate")
	flags.StringVar(&d.Setup.Output, "output", "", "the `QUEUE` in which each finished message must leave one that holds its number")
	flags.IntVar(&d.Setup.Copies, "copies", 1, "run `N` copies on the queue")
	flags.DurationVar(&d.Setup.StartWithin, "start-within", scenario.DefaultStart, "how long it has to start")
	flags.DurationVar(&d.Setup.Grace, "grace", scenario.DefaultGrace, "how long it has after SIGTERM, before SIGKILL")
	flags.StringVar(&d.Setup.Done, "done", "", "a `REGEX` for the lines of its output that say that a message is finished, with the number as the first group")
	flags.StringSliceVar(&d.Only, "only", nil, "run only the drills with these `NAMES`")
	flags.DurationVar(&d.Setup.Patience, "patience", scenario.DefaultPatience, "how long it may get no further, beyond its own ack wait or retry delay")
	flags.BoolVar(&d.OneAtATime, "one-at-a-time", false, "never run two copies of the program at once, as when it listens on a fixed port")
	allowAnyText(flags, "body", "done", "header", "poison", "feed", "ledger")
	shared.addBrokers(cmd, "out", "histories", "repeat", "verbose", "dependency", "baseline", "accept")
	return cmd
}
