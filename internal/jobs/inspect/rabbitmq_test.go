package inspect_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brokerlab/brokerlab/internal/jobs/inspect"
)

// Each line of these files is one object: Q a queue, X an exchange, B a binding, P a policy and O an operator policy.
var rabbitFlaws = []flawed{
	{kind: inspect.Refused, subject: "lazy", says: "x-queue-mode", fix: `Remove "x-queue-mode"`,
		file: `Q "name": "lazy", "arguments": {"x-queue-type": "quorum", "x-queue-mode": "lazy"}`},
	{kind: inspect.Refused, subject: "amq.direct -> absent (k)", says: "no queue 'absent'", fix: "Add the queue absent",
		file: `B "source": "amq.direct", "destination": "absent", "routing_key": "k"`},
	{kind: inspect.DeadLettersLost, subject: "typo", says: "typo.dxl, which does not exist", fix: "Add the fanout exchange typo.dxl",
		file: `Q "name": "typo", "arguments": {"x-dead-letter-exchange": "typo.dxl"}`},
	{kind: inspect.DeadLettersLost, subject: "keys", says: `("pay.sample.sample")`, fix: `"alternate-exchange"`,
		file: `X "name": "keys", "type": "topic"
X "name": "keys.dlx", "type": "topic"
Q "name": "keys", "arguments": {"x-dead-letter-exchange": "keys.dlx"}
Q "name": "keys.dead"
B "source": "keys", "destination": "keys", "routing_key": "pay.*.#"
B "source": "keys.dlx", "destination": "keys.dead", "routing_key": "pay.*"
B "source": "keys.dlx", "destination": "keys.dead", "routing_key": "pay.*.*.*.#"`},
	{kind: inspect.DeadLettersLost, subject: "scans", says: `[urgent: true]`, fix: `"alternate-exchange"`,
		file: `X "name": "scans", "type": "headers"
X "name": "scans.dlx", "type": "headers"
Q "name": "scans", "arguments": {"x-dead-letter-exchange": "scans.dlx"}
Q "name": "scans.dead"
B "source": "scans", "destination": "scans", "arguments": {"x-match": "any", "format": "pdf", "urgent": true}
B "source": "scans.dlx", "destination": "scans.dead", "arguments": {"format": "pdf"}`},
	{kind: inspect.DeadLettersLost, subject: "every", says: `("k99")`, fix: `to "every.dead"`, file: manyKeys()},
	{kind: inspect.DeadLettersLost, subject: "brief", says: "expires before its messages do", fix: `Remove "x-expires" from its arguments. The queue must be made again`,
		file: `Q "name": "brief", "arguments": {"x-expires": 60000, "x-message-ttl": 120000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "brief.next"}
Q "name": "brief.next"`},
	{kind: inspect.DeadLettersLost, subject: "ping", says: "drops it as a cycle", fix: `Remove "x-message-ttl"`,
		file: `Q "name": "ping", "arguments": {"x-message-ttl": 86400000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "pong"}
Q "name": "pong", "arguments": {"x-message-ttl": 5000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "ping"}`},
	{kind: inspect.DeadLettersLost, subject: "tired", says: "runs out of its 4 deliveries", fix: `"x-delivery-limit" to -1; set "delivery-limit" to -1 in the policy firm`,
		file: `Q "name": "tired", "arguments": {"x-queue-type": "quorum", "x-delivery-limit": 3, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "tired.wait"}
P "name": "firm", "pattern": "^tired$", "definition": {"delivery-limit": 8}
Q "name": "tired.wait", "arguments": {"x-message-ttl": 5000, "x-max-length": 0, "x-overflow": "reject-publish", "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "tired"}`},
	{kind: inspect.DeadLettersLost, subject: "tasks.sample", says: "gone, which does not exist", fix: "Add the fanout exchange gone",
		file: `P "name": "all", "pattern": ".*", "definition": {"max-length": 7}
P "name": "tasks", "pattern": "^tasks\\.(?!own)", "priority": 2, "definition": {"dead-letter-exchange": "gone"}`},
	{kind: inspect.DeadLettersLost, subject: "safe", says: "they stay in this queue", fix: "bind safe.dlx.parked to safe.dlx",
		file: `X "name": "safe.dlx", "type": "fanout"
Q "name": "safe", "arguments": {"x-queue-type": "quorum", "x-dead-letter-exchange": "safe.dlx", "x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish"}`},
	{kind: inspect.DeadLettersLost, subject: "snake", says: "Overflow sends a message back", fix: `to "snake.parked"`,
		file: `Q "name": "snake", "arguments": {"x-max-length": 9, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "snake"}
Q "name": "egg", "arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "snake"}`},
	{kind: inspect.Deleted, subject: "idle", says: "no worker for 30 min", fix: `Remove "expires" from the policy sweep`,
		file: `Q "name": "idle"
P "name": "sweep", "pattern": "^idle$", "definition": {"expires": 1800000, "max-length": 90}`},
	{kind: inspect.Dropped, subject: "morgue", says: "put back 21 times", fix: `a policy of its own that sets "delivery-limit" to -1`,
		file: `Q "name": "mortal", "arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "morgue"}
Q "name": "morgue", "arguments": {"x-queue-type": "quorum"}`},
	{kind: inspect.Copied, subject: "mail.wait", says: "enters 2 queues: audit and mail", fix: `"x-dead-letter-routing-key" to "mail"`,
		file: `X "name": "events", "type": "topic"
Q "name": "mail", "arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "mail.wait"}
Q "name": "audit"
Q "name": "mail.wait", "arguments": {"x-message-ttl": 10000, "x-dead-letter-exchange": "events", "x-dead-letter-routing-key": "user.new"}
B "source": "events", "destination": "mail", "routing_key": "user.new"
B "source": "events", "destination": "audit", "routing_key": "user.*"`},
	{kind: inspect.Copied, subject: "sms.later", says: "guesses from its name", fix: `"x-dead-letter-routing-key" to "sms"`,
		file: `Q "name": "sms"
Q "name": "billing"
Q "name": "sms.later", "arguments": {"x-message-ttl": 10000, "x-dead-letter-exchange": "amq.fanout"}
B "source": "amq.fanout", "destination": "sms"
B "source": "amq.fanout", "destination": "billing"`},
	{kind: inspect.Copied, subject: "cats", says: "passes over the keys", fix: "Make pets.dlx a direct exchange. The exchange must be made again",
		file: `X "name": "pets.dlx", "type": "fanout"
Q "name": "cats", "arguments": {"x-dead-letter-exchange": "pets.dlx", "x-dead-letter-routing-key": "cat"}
Q "name": "cats.dead"
Q "name": "dogs.dead"
B "source": "pets.dlx", "destination": "cats.dead", "routing_key": "cat"
B "source": "pets.dlx", "destination": "dogs.dead", "routing_key": "dog"`},
	// To put this policy in force would drop what is kept today, so that is no fix.
	{kind: inspect.PolicyIgnored, subject: "loser", says: "winner wins there",
		file: `Q "name": "contested"
X "name": "contested", "type": "fanout"
P "name": "winner", "pattern": "^contested$", "apply-to": "queues", "priority": 5, "definition": {"max-length": 100}
P "name": "loser", "pattern": "^(?!other)contested", "priority": 1, "definition": {"message-ttl": 1000}`},
	{kind: inspect.PolicyIgnored, subject: "slack (operator policy)", says: "strict wins there",
		file: `Q "name": "ruled"
O "name": "strict", "pattern": "^ruled$", "priority": 5, "definition": {"max-length": 100}
O "name": "slack", "pattern": "^ruled$", "definition": {"max-length": 200}`},
	{kind: inspect.PolicyIgnored, subject: "mixed", says: `that type of queue has no "max-age"`, fix: `Remove "max-age" from the policy mixed`,
		file: `Q "name": "mixed"
P "name": "mixed", "pattern": "^mixed", "apply-to": "queues", "definition": {"overflow": "reject-publish", "max-age": "1D"}`},
	{kind: inspect.Volatile, subject: "fleeting", says: "was gone", fix: `Set "durable" to true`, file: `Q "name": "fleeting", "durable": false`},

	{kind: inspect.Volatile, subject: "tidy", note: true, says: "was gone", file: `Q "name": "tidy", "auto_delete": true`},
	{kind: inspect.Dropped, subject: "plain", note: true, says: "is rejected, or is older than 7 d, or is the oldest when it is full",
		file: `Q "name": "plain", "arguments": {"x-message-ttl": 604800000, "x-max-length": 5000000}`},
	{kind: inspect.Dropped, subject: "log", note: true, says: "is older than 30 d, or is the oldest when it is full",
		file: `Q "name": "log", "arguments": {"x-queue-type": "stream", "x-max-age": "1M", "x-max-length-bytes": 20000000000}`},
	{kind: inspect.Endless, subject: "car-park", note: true, says: "with no end", file: `Q "name": "car-park", "type": "quorum"`},
	{kind: inspect.Endless, subject: "work", note: true, says: "comes back to it through work.wait",
		file: `X "name": "work", "type": "topic"
X "name": "work.retry", "type": "fanout"
Q "name": "work", "arguments": {"x-dead-letter-exchange": "work.retry"}
Q "name": "work.wait", "arguments": {"x-message-ttl": 30000, "x-dead-letter-exchange": "work"}
B "source": "work", "destination": "work", "routing_key": "job.*"
B "source": "work.retry", "destination": "work.wait"`},
	{kind: inspect.Fills, subject: "bin", note: true, says: "refuses the dead letters",
		file: `Q "name": "messy", "arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "bin"}
Q "name": "bin", "arguments": {"x-max-length": 500, "x-overflow": "reject-publish"}`},
	{kind: inspect.Unroutable, subject: "front", note: true, says: "matches none of its bindings",
		file: `X "name": "front", "type": "headers", "arguments": {}
Q "name": "front.pdf"
B "source": "front", "destination": "front.pdf", "arguments": {"x-match": "all", "format": "pdf", "pages": 2}`},
	{kind: inspect.Unreachable, subject: "alone", note: true, says: "No binding", file: `Q "name": "alone"`},
}

// manyKeys sends a hundred keys of other queues' bindings through one queue, whose dead letters lack the last.
func manyKeys() string {
	lines := []string{`X "name": "many", "type": "topic"`, `X "name": "many.dlx", "type": "topic"`, `Q "name": "some"`, `Q "name": "every.dead"`,
		`Q "name": "every", "arguments": {"x-dead-letter-exchange": "many.dlx"}`, `B "source": "many", "destination": "every", "routing_key": "#"`,
		`X "name": "void", "type": "fanout"`, `X "name": "rest", "type": "fanout"`, `B "source": "rest", "destination": "every.dead"`,
		`P "name": "rest", "pattern": "^many\\.dlx$", "apply-to": "exchanges", "definition": {"alternate-exchange": "rest"}`,
		`B "source": "many.dlx", "destination": "void", "destination_type": "exchange", "routing_key": "k99"`}
	for n := range 100 {
		lines = append(lines, fmt.Sprintf(`B "source": "many", "destination": "some", "routing_key": "k%d"`, n))
	}
	return strings.Join(lines, "\n")
}

// rabbitOthers has outcomes that no finding shows, and names that are more than text to a page, a URL or a scenario.
const rabbitOthers = `X "name": "outer", "type": "topic"
X "name": "inner", "type": "topic", "internal": true
Q "name": "deep", "arguments": {"x-queue-type": "quorum", "x-delivery-limit": 2, "x-max-length": 1, "x-overflow": "reject-publish"}
B "source": "outer", "destination": "inner", "destination_type": "exchange", "routing_key": "eu.*"
B "source": "inner", "destination": "deep", "routing_key": "*.paid"
Q "name": "${ENV}.open", "durable": ${DURABLE}, "arguments": {"x-message-ttl": ${TTL}, "x-max-length": "${MOST:-10}", "x-overflow": "reject-publish-dlx"}
P "name": "../{vhost}?#</script>", "pattern": "^${ENV}\\.", "definition": {"dead-letter-exchange": "", "dead-letter-routing-key": "<img src=x> {n} \"é\"/.."}
Q "name": "<img src=x> {n} \"é\"/.."
X "name": "wide", "type": "fanout"
X "name": "ring", "type": "x-consistent-hash"
Q "name": "left"
Q "name": "right"
B "source": "wide", "destination": "ring", "destination_type": "exchange"
B "source": "ring", "destination": "left", "routing_key": "1"
B "source": "ring", "destination": "right", "routing_key": "1"
Q "name": "patient", "arguments": {"x-queue-type": "quorum", "x-delivery-limit": 700}
Q "name": "capped"
O "name": "cap", "pattern": "^capped$", "definition": {"max-length-bytes": 1000000000}`

// calm is a file with nothing wrong.
const calm = `X "name": "orders", "type": "fanout"
X "name": "orders.failed", "type": "direct"
Q "name": "orders", "arguments": {"x-dead-letter-exchange": "orders.failed", "x-dead-letter-routing-key": "k"}
Q "name": "to-look-at", "arguments": {"x-queue-type": "classic"}
B "source": "orders", "destination": "orders"
B "source": "orders.failed", "destination": "to-look-at", "routing_key": "k"`

const secret = "hunter2"

// export writes a whole server's definitions, from the objects of each vhost.
func export(vhosts map[string]string) string {
	lists := map[byte][]string{}
	for vhost, objects := range vhosts {
		for line := range strings.Lines(objects) {
			entry := fmt.Sprintf(`{"vhost": %q, %s}`, vhost, strings.TrimSpace(line[2:]))
			if line[0] == 'O' {
				name, value, _ := strings.Cut(strings.TrimSpace(line[2:]), ", ")
				entry = fmt.Sprintf(`{"vhost": %q, "component": "operator_policy", %s, "value": {%s}}`, vhost, name, value)
			}
			lists[line[0]] = append(lists[line[0]], entry)
		}
	}
	shovel := `{"vhost": "calm", "component": "shovel", "name": "away", "value": {"dest-uri": "amqp://me:` + secret + `@localhost"}}`
	join := func(letter byte, more ...string) string { return strings.Join(append(lists[letter], more...), ",\r\n") }
	return fmt.Sprintf("\ufeff"+`{"users": [{"name": "me", "password_hash": %q}],
"vhosts": [{"name": "calm", "metadata": {"default_queue_type": "quorum"}}, {"name": "empty"}],
"queues": [%s], "exchanges": [%s], "bindings": [%s], "policies": [%s], "parameters": [%s]}`,
		secret, join('Q'), join('X'), join('B'), join('P'), join('O', shovel))
}

func TestRabbitMQFindingsAndTheirFixes(t *testing.T) {
	t.Parallel()
	vhosts := map[string]string{"/": rabbitOthers, "calm": calm}
	vhostOf := func(flaw flawed) string {
		if flaw.note {
			return "/"
		}
		return `Of "` + flaw.subject + `ünd" </h2>`
	}
	for _, flaw := range rabbitFlaws {
		vhosts[vhostOf(flaw)] = strings.TrimSpace(vhosts[vhostOf(flaw)] + "\n" + flaw.file)
	}
	out, found, printed := inspected(t, save(t, t.TempDir(), "definitions.json", export(vhosts)))

	variant := found.Variants[0]
	in := func(vhost string) []inspect.Finding {
		return slices.DeleteFunc(slices.Clone(variant.Findings), func(f inspect.Finding) bool { return f.Vhost != vhost })
	}
	var problems []string
	for _, flaw := range rabbitFlaws {
		if flaw.check(t, in(vhostOf(flaw))); !flaw.note {
			problems = append(problems, string(flaw.kind)+" "+flaw.subject)
		}
	}
	if slices.Sort(problems); !slices.Equal(problemsIn(variant), problems) {
		t.Errorf("the problems are\n%q, want\n%q", problemsIn(variant), problems)
	}
	if noise := in("calm"); len(noise) > 0 {
		t.Errorf("a sound vhost has findings: %+v", noise)
	}
	const odd = `<img src=x> {n} "é"/..`
	checkOutcomes(t, variant.Queues, map[string]string{
		"orders":      "moved to to-look-at; moved to to-look-at after 21 deliveries; none; none; kept",
		"deep":        "dropped; dropped after 3 deliveries; none; refused; kept",
		"plain":       "dropped; loops; dropped; dropped; kept",
		"capped":      "dropped; loops; none; dropped; kept",
		"keys":        "moved to keys.dead, depending on the key; loops; none; none; kept",
		"work.wait":   "moved to work; loops; moved to work; none; kept",
		"tired.wait":  "moved to tired; loops; moved to tired; refused; kept",
		"patient":     "dropped; dropped after 701 deliveries; none; none; kept",
		"idle":        "dropped; loops; dropped; dropped; kept",
		"brief":       "moved to brief.next; loops; dropped; none; kept",
		"safe":        "kept; kept after 21 deliveries; none; none; kept",
		"log":         "kept; kept; dropped; dropped; kept",
		"fleeting":    "dropped; loops; none; none; dropped",
		"${ENV}.open": "moved to " + odd + "; loops; moved to " + odd + "; moved to " + odd + "; kept",
	})
	if i := slices.IndexFunc(variant.Exchanges, func(x inspect.Exchange) bool { return x.Name == "outer" }); !slices.Equal(variant.Exchanges[i].Routes["eu.paid"], []string{"deep"}) {
		t.Errorf("no key was found through two exchanges: %+v", variant.Exchanges[i])
	}
	if i := slices.IndexFunc(variant.Exchanges, func(x inspect.Exchange) bool { return x.Name == "wide" }); !slices.Equal(variant.Exchanges[i].Routes["sample"], []string{"left", "right"}) {
		t.Errorf("no way was found through a hash: %+v", variant.Exchanges[i])
	}

	if page := read(t, filepath.Join(out, "report.html")); strings.Contains(page, "<img src=x>") || strings.Contains(page, `ünd" </h2>`) {
		t.Error("a name became markup")
	}
	err := filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(read(t, path), secret) {
			t.Errorf("%s has the password", path)
		}
		return err
	})
	if err != nil || strings.Contains(printed, secret) || !strings.Contains(printed, "the shovel away") {
		t.Errorf("%v\n%s", err, printed)
	}
}

func TestHundredsOfFixesAreTriedTogether(t *testing.T) {
	t.Parallel()
	const count = 120
	file := `{"queues":` + listOf(`{"name": "queue-#", "durable": true, "arguments": {"x-dead-letter-exchange": "missing-#"}}`, count) + "}"
	_, found, _ := inspected(t, save(t, t.TempDir(), "definitions.json", file))
	fixed := slices.DeleteFunc(found.Variants[0].Findings, func(f inspect.Finding) bool { return !f.FixTried })
	if len(fixed) != count {
		t.Errorf("%d of %d queues have a fix", len(fixed), count)
	}
}

func TestANewLossIsAProblem(t *testing.T) {
	t.Parallel()
	file := export(map[string]string{"/": `Q "name": "celery"`})
	out, found, printed := inspected(t, save(t, t.TempDir(), "definitions.json", file), "--as", "rabbitmq-quorum")
	if problems := problemsIn(found.Variants[0]); problems != nil {
		t.Errorf("a queue that is fed by its name has the problems %q", problems)
	}
	flawed{kind: inspect.Dropped, subject: "celery", says: "did not lose", fix: `"dead-letter-routing-key" to "celery.parked"`}.check(t, found.Differences[0].New)
	if strings.Contains(printed, "no longer") {
		t.Errorf("a loss reads as a gain:\n%s", printed)
	}
	if mended := read(t, filepath.Join(out, "mended", "rabbitmq.json")); !strings.Contains(mended, `"x-queue-type": "quorum"`) || !strings.Contains(mended, "celery.parked") {
		t.Errorf("the mended file lacks the conversion or the fix:\n%s", mended)
	}
}

func TestEachVersionSaysWhichSettingWins(t *testing.T) {
	t.Parallel()
	file := export(map[string]string{"/": `Q "name": "mails", "arguments": {"x-queue-type": "quorum"}
Q "name": "rare", "arguments": {"x-queue-type": "quorum", "x-expires": 120000}
P "name": "week", "pattern": "^rare$", "definition": {"expires": 604800000}
Q "name": "again", "arguments": {"x-queue-type": "quorum", "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "again.wait"}
P "name": "four", "pattern": "^again$", "definition": {"delivery-limit": 4}
Q "name": "again.wait", "arguments": {"x-message-ttl": 9000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "again"}`})
	_, found, printed := inspected(t, save(t, t.TempDir(), "definitions.json", file), "--rabbitmq", "3.13.7,4.2.5")
	old, now := found.Variants[0].Findings, found.Variants[1].Findings
	flawed{kind: inspect.Deleted, subject: "rare", says: "for 7 d", fix: `Remove "x-expires"`}.check(t, old)
	flawed{kind: inspect.Deleted, subject: "rare", says: "for 2 min", fix: `Remove "x-expires"`}.check(t, now)
	// Before 4.0 a limit of -1 is over at the first return, so there it is no fix.
	flawed{kind: inspect.DeadLettersLost, subject: "again", says: "its 5 deliveries"}.check(t, old)
	flawed{kind: inspect.DeadLettersLost, subject: "again", says: "its 5 deliveries", fix: `"delivery-limit" to -1`}.check(t, now)
	flawed{kind: inspect.Dropped, subject: "mails", says: "RabbitMQ 3.13.7 did not lose", fix: "mails.parked"}.check(t, found.Differences[0].New)
	if _, later, _ := strings.Cut(printed, "RabbitMQ 4.2.5: "); !strings.Contains(later, "dead-letters-lost: again") || strings.Contains(later, "deleted: rare") {
		t.Errorf("the later version should show the fix that it alone has, and repeat no other:\n%s", printed)
	}
}
