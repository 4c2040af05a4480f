package launch

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/brokerlab/brokerlab/internal/engine/docker"
)

// answerLimit is how long the machine or the engine gets to show what it has just been told to do.
const answerLimit = 10 * time.Second

// dockerNode is one container.
type dockerNode struct {
	engine *docker.Engine
	id     string
	addrs  map[string]string // by port name; set before the node is handed out

	unwatch func() // ends the watching, and waits for that
	done    chan struct{}
	ended   string // set before done is closed
}

// watch follows a container that has not started yet, so that no line of its log is missed.
func watch(ctx context.Context, e *docker.Engine, id string, log io.Writer) (*dockerNode, error) {
	output, err := e.ContainerAttach(ctx, id, client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, err
	}
	watching, cancel := context.WithCancel(context.Background())
	n := &dockerNode{engine: e, id: id, addrs: map[string]string{}, done: make(chan struct{})}
	n.unwatch = func() {
		cancel()
		output.Close()
		<-n.done
	}
	go func() {
		defer close(n.done)
		defer cancel()
		defer output.Close()
		_, _ = stdcopy.StdCopy(log, log, output.Reader) // the wait below says why it ended
		wait := e.ContainerWait(watching, id, client.ContainerWaitOptions{})
		select {
		case result := <-wait.Result:
			n.ended = fmt.Sprint("exit status ", result.StatusCode)
		case err := <-wait.Error:
			n.ended = err.Error()
		}
	}()
	return n, nil
}

// findPorts reads the ports that the engine chose. A container that has ended already has none, and
// its boot then fails with its log.
func (n *dockerNode) findPorts(ctx context.Context, ports map[string]int) error {
	return repeat(ctx, answerLimit, func(ctx context.Context) error {
		about, err := n.engine.ContainerInspect(ctx, n.id, client.ContainerInspectOptions{})
		if err != nil || !about.Container.State.Running {
			return err
		}
		for name, number := range ports {
			bindings := about.Container.NetworkSettings.Ports[tcpPort(number)]
			if len(bindings) == 0 {
				return fmt.Errorf("the engine has not published port %d", number)
			}
			n.addrs[name] = net.JoinHostPort(n.engine.Host, bindings[0].HostPort)
		}
		return nil
	})
}

func (n *dockerNode) addr(port string) string { return n.addrs[port] }

func (n *dockerNode) exited() <-chan struct{} { return n.done }

func (n *dockerNode) status() string { return n.ended }

func (n *dockerNode) signal(ctx context.Context, s signal) (err error) {
	switch s {
	case sigKill:
		_, err = n.engine.ContainerKill(ctx, n.id, client.ContainerKillOptions{Signal: "KILL"})
	case sigTerminate:
		_, err = n.engine.ContainerKill(ctx, n.id, client.ContainerKillOptions{Signal: "TERM"})
	case sigPause:
		_, err = n.engine.ContainerPause(ctx, n.id, client.ContainerPauseOptions{})
	case sigResume:
		_, err = n.engine.ContainerUnpause(ctx, n.id, client.ContainerUnpauseOptions{})
	}
	return err
}

// memory is that of the largest process, the server, so that it compares with a local node's. The
// engine's own figure would count the page cache.
func (n *dockerNode) memory(ctx context.Context) (int64, error) {
	top, err := n.engine.ContainerTop(ctx, n.id, client.ContainerTopOptions{Arguments: []string{"-o", "pid,rss"}})
	if err != nil {
		return 0, err
	}
	column := slices.Index(top.Titles, "RSS")
	if column < 0 {
		return 0, fmt.Errorf("the engine lists no resident size, only %v", top.Titles)
	}
	var largest int64
	for _, row := range top.Processes {
		kibibytes, err := strconv.ParseInt(row[column], 10, 64)
		if err != nil {
			return 0, err
		}
		largest = max(largest, kibibytes<<10)
	}
	return largest, nil
}
