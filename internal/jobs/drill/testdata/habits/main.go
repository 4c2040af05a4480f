// Habits is a worker for either broker, whose flags give it good and bad habits. It keeps a ledger of its own.
package main

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	ack       = flag.String("ack", "after", "when it acks: after, first, mid or auto")
	prefetch  = flag.Int("prefetch", 5, "how many it takes ahead")
	work      = flag.Duration("work", 50*time.Millisecond, "how long each takes")
	retry     = flag.String("retry", "", "each fifth message fails once, and goes to a delay, or to a misspelt queue")
	delay     = flag.Duration("delay", 1500*time.Millisecond, "of a retry")
	limit     = flag.Int("limit", 0, "the deliveries that its queue allows")
	reconnect = flag.String("reconnect", "yes", "yes, exit or never")
	heartbeat = flag.Duration("heartbeat", 2*time.Second, "of its connection")
	bad       = flag.String("bad", "reject", "what it does with a bad body: reject, requeue, retry, park or crash")
	failure   = flag.String("failure", "requeue", "what it does when its dependency is down: requeue, ack or park")
	ledger    = flag.String("ledger", os.DevNull, "the file to which it appends each finished number")
	once      = flag.Bool("once", false, "it passes over a message that its ledger has")
	output    = flag.String("output", "", "the queue of its results")
	transient = flag.Bool("transient", false, "its results are")
	lines     = flag.String("lines", "", "torn, or late as when a parent relays them")
	start     = flag.Duration("start", 0, "how long it takes to start")
	header    = flag.String("header", "", "NAME=VALUE that a message must have; every header must be text")
	ackWait   = flag.Duration("ack-wait", 0, "on JetStream, it makes its own consumer with this")
	ackAll    = flag.Bool("ack-all", false, "on JetStream, its acks are cumulative, and it terminates what follows a message that it has put off")
	update    = flag.Bool("update", false, "on JetStream, it asks for its stream and consumer, and updates them")
	domain    = flag.String("domain", "", "of JetStream")
	extra     = flag.Int("extra", 0, "the connections that it opens beside the one that reads, with a heartbeat of 5 s")
	send      = flag.String("send", "", "it is a sender: of this number, or with - of each line")
)

// message is a delivery of either broker.
type message struct {
	body                 []byte
	headers              map[string]any
	retried              bool
	ack, reject, requeue func()
	later                func()
	publish              func(queue string, body []byte)
}

func main() {
	flag.Parse()
	time.Sleep(*start)
	consume, publisher := consumeAMQP, publisherAMQP
	if os.Getenv("STREAM") != "" {
		consume, publisher = consumeJetStream, publisherJetStream
	} else if os.Getenv("NATS_URL") != "" {
		consume = consumeCore
	}
	if *send != "" {
		sendAll(publisher())
		return
	}
	for {
		log.Println("stopped:", consume())
		switch *reconnect {
		case "exit":
			os.Exit(1)
		case "never":
			time.Sleep(time.Hour)
		}
		time.Sleep(300 * time.Millisecond)
	}
}

// sendAll sends bodies in which no number can be seen.
func sendAll(publish func(body []byte) error) {
	one := func(number string) {
		check(publish([]byte(base64.StdEncoding.EncodeToString([]byte(`{"n":` + number + `}`)))))
	}
	if *send != "-" {
		one(*send)
		return
	}
	for numbers := bufio.NewScanner(os.Stdin); numbers.Scan(); {
		one(numbers.Text())
		fmt.Println(numbers.Text())
	}
}

func handle(m message) {
	if *ack == "first" {
		m.ack()
	}
	n, readable := read(m)
	switch {
	case !readable:
		giveUp(m, *bad)
		return
	case *ackAll && n%10 == 1 && !m.retried:
		return
	case *ackAll && n%10 == 2:
		finish(m, n)
		m.reject()
		return
	case *retry == "delay" && n%5 == 2 && !m.retried:
		m.later()
		return
	case *retry == "misspelt" && n%5 == 2:
		m.publish("jobs.rtery", m.body)
		m.ack()
		return
	}
	time.Sleep(*work / 3)
	if *ack == "mid" {
		m.ack()
	}
	time.Sleep(*work * 2 / 3)
	if err := useDependency(); err != nil {
		log.Println("failed:", n, err)
		giveUp(m, *failure)
		return
	}
	if finish(m, n); *ack == "after" {
		m.ack()
	}
}

func read(m message) (n int, ok bool) {
	if name, value, wanted := strings.Cut(*header, "="); wanted {
		for name, value := range m.headers {
			if _, isText := value.(string); !isText && !strings.HasPrefix(name, "x-") {
				log.Fatalf("the header %s is no text", name)
			}
		}
		if m.headers[name] != value {
			log.Fatalf("the header %s is %#v", name, m.headers[name])
		}
	}
	body := m.body
	if decoded, err := base64.StdEncoding.DecodeString(string(body)); err == nil {
		body = decoded
	}
	var job struct{ N int }
	err := json.Unmarshal(body, &job)
	return job.N, err == nil
}

func giveUp(m message, how string) {
	switch {
	case how == "crash":
		log.Fatal("cannot read it")
	case *ack == "first" || *ack == "auto":
	case how == "requeue":
		m.requeue()
	case how == "retry":
		m.later()
	case how == "park":
		m.publish("parked", m.body)
		m.ack()
	case how == "ack":
		m.ack()
	default:
		m.reject()
	}
}

func useDependency() error {
	if os.Getenv("DEPENDENCY_PORT") == "" {
		return nil
	}
	conn, err := net.Dial("tcp", net.JoinHostPort(os.Getenv("DEPENDENCY_HOST"), os.Getenv("DEPENDENCY_PORT")))
	if err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, 1))
	return errors.Join(err, conn.Close())
}

func finish(m message, n int) {
	if *output != "" {
		m.publish(*output, fmt.Appendf(nil, "the result of %d", n))
	}
	if *once {
		text, _ := os.ReadFile(*ledger) // there may be none yet
		if slices.Contains(strings.Fields(string(text)), strconv.Itoa(n)) {
			return
		}
	}
	file, err := os.OpenFile(*ledger, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	_, err = fmt.Fprintln(file, n)
	switch {
	case *lines == "torn" && n%2 == 0:
		fmt.Printf("done \n%d\n", n)
	case *lines == "late" && n%2 == 0:
		time.AfterFunc(100*time.Millisecond, func() { fmt.Println("done", n) })
	default:
		fmt.Println("done", n)
	}
	check(errors.Join(err, file.Close()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
