package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brokerlab/brokerlab/drivers"
)

// noticeName is the file in an attached run's workspace that says what the run makes on the server.
const noticeName = "attached"

// Leftovers says what each of this user's killed runs may have left on an attached server, and how to
// remove that. It asks no server. [Clean] forgets these runs.
func Leftovers() []string {
	var notices []string
	for _, dir := range deadWorkspaces(tempDir()) {
		if notice, err := os.ReadFile(filepath.Join(dir, noticeName)); err == nil {
			notices = append(notices, string(notice))
		}
	}
	return notices
}

// announce says what a run will make on an attached server, and keeps those words in a workspace that
// outlives a kill. It returns nil where there can be none, as an attached run needs no folder otherwise.
func (l *launcher) announce(broker drivers.Broker, attachment drivers.Attachment) *workspace {
	server := broker.Title + " at " + hostOf(attachment.URL)
	makes := cmp.Or(broker.Recipe.Attach.Makes, "what its scenarios declare. Remove that with the broker's own tools.")
	makes = strings.ReplaceAll(makes, "{run}", attachment.Run)
	l.sayOnce(fmt.Sprintf("This run removes what it makes on %s. If it is killed, it may leave %s", server, makes))

	notice := fmt.Sprintf("A run that began at %s was killed. On %s it may have left %s", time.Now().Format("2006-01-02 15:04 MST"), server, makes)
	space, err := newWorkspace(tempDir())
	if err == nil {
		if err = os.WriteFile(filepath.Join(space.dir, noticeName), []byte(notice), 0o600); err == nil {
			return space
		}
		err = errors.Join(err, space.remove())
	}
	l.sayOnce(fmt.Sprintf("No later run will remind you of this: %v", err))
	return nil
}

// hostOf returns one host of a URL or of a list of them, and nothing that could be part of a credential.
func hostOf(url string) string {
	at := strings.LastIndex(url, "@")
	if strings.Contains(url[:at+1], "?") { // the "@" may be in a password or in a query
		return "the address that it was given"
	}
	host := url[at+1:]
	if _, rest, found := strings.Cut(host, "://"); found && at < 0 {
		host = rest
	}
	return host[:strings.IndexAny(host+"/", "/?#,")]
}
