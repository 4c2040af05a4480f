package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/drivers"
	"github.com/brokerlab/brokerlab/drivers/nats"
	"github.com/brokerlab/brokerlab/drivers/rabbitmq"
)

func runLine(t *testing.T, line, url string) (code int, printed string) {
	t.Helper()
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "URL", url)
	}
	var out strings.Builder
	code = Run(t.Context(), []drivers.Broker{nats.Broker(), rabbitmq.Broker()}, args, &out, &out)
	return code, out.String()
}

func TestAMisplacedURLIsNeverShown(t *testing.T) {
	t.Chdir(t.TempDir())
	lines := []string{
		"URL", "help URL", "compare URL", "compare -- --nats-url URL", "compare --tag --nats-url URL", "compare -nats-url=URL",
		"compare --nats-urlURL", "compare --nats URL", "compare --rabbitmq=URL", "compare --launcher URL", "compare --repeat URL",
		"compare --all=URL", "compare --target URL", "compare --shard URL", "compare --baseline URL", "compare --nats-image URL --repeat 0",
		"compare --out URL --repeat 0", "compare --launcher attach --nats-url nats://127.0.0.1:1 --nats-tls-ca URL",
		"bisect worker-crash --target nats-core --versions URL", "list --nats-url URL", "list URL", "show URL", "new URL", "validate URL",
		"render URL", "diff URL", "merge URL", "judge URL", "baseline URL URL", "decide URL --report URL --out URL", "doctor URL", "clean URL",
	}
	for _, url := range []string{
		"amqp://lab:s3cret@127.0.0.1:1/v", "nats://s3cret@127.0.0.1", "nats://a:s3cret@127.0.0.1:1,nats://b:s3cret@127.0.0.1:2",
		"amqp://lab:s3cret,=\"/#? \n@s3cret@127.0.0.1", "lab:s3cret@127.0.0.1:1", "https://127.0.0.1/?password=s3cret",
	} {
		for _, line := range lines {
			if code, printed := runLine(t, line, url); code != exitWrongCall || strings.Contains(printed, "s3cret") {
				t.Errorf("%s with %q exited %d:\n%s", line, url, code, printed)
			}
		}
	}
	if made, err := os.ReadDir("."); err != nil || len(made) > 0 {
		t.Errorf("the calls made %v: %v", made, err)
	}
}

func TestAMisplacedURLIsPointedToItsFlag(t *testing.T) {
	const url = "amqp://lab:s3cret@127.0.0.1:1"
	t.Setenv("BROKERLAB_NATS_TLS_CA", url)
	for line, want := range map[string]string{
		"compare --rabbitmq URL":                                         "--launcher attach --rabbitmq-url URL",
		"compare --launcher attach --nats-url URL":                       "BROKERLAB_NATS_TLS_CA was given a URL",
		"__complete compare --nats-url URL worker-crash-a":               "worker-crash-auto-ack",
		"compare --nats-image 127.0.0.1:1/nats:2@sha256:12ab --repeat 0": "--repeat must be",
	} {
		if _, printed := runLine(t, line, url); !strings.Contains(printed, want) || strings.Contains(printed, "s3cret") {
			t.Errorf("%s did not say %q:\n%s", line, want, printed)
		}
	}
}
