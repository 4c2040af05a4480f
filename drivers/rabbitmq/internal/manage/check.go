package manage

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/brokerlab/brokerlab/drivers"
)

// Placeholder stands for the cell's vhost, in calls and in what the broker says.
const Placeholder = "{vhost}"

var (
	methods = []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete}
	// Parameters and definitions are left out: a shovel or a federation link reaches other vhosts and hosts.
	resources = []string{"bindings", "consumers", "exchanges", "operator-policies", "policies", "queues", "vhost-limits"}
)

// Check refuses a call that could reach outside the cell's vhost.
func Check(call drivers.Call) error {
	if call.Subject != "" || call.Path == "" {
		return errors.New("RabbitMQ's API takes a method and a path, not a subject")
	}
	method, path, _ := resolve(call, Placeholder)
	if !slices.Contains(methods, method) {
		return fmt.Errorf("the method must be one of %s, not %q", strings.Join(methods, ", "), call.Method)
	}
	if _, err := url.ParseRequestURI(path); err != nil || strings.Contains(path, "#") {
		return fmt.Errorf("path %q is not a valid URL path; write # as %%23 and %% as %%25", call.Path)
	}
	path, _, _ = strings.Cut(path, "?")
	segments := strings.Split(strings.TrimPrefix(path, "/api/"), "/")
	inside := segments[1:]
	if segments[0] == "queues" && len(inside) > 0 && inside[0] == "quorum" {
		inside = inside[1:]
	}
	if !slices.Contains(resources, segments[0]) || len(inside) == 0 || inside[0] != Placeholder {
		return fmt.Errorf("path %q is outside the cell's vhost; it must start with /api/KIND/%s, where KIND is one of %s",
			call.Path, Placeholder, strings.Join(resources, ", "))
	}
	for _, segment := range inside[1:] {
		if name, _ := url.PathUnescape(segment); slices.Contains(strings.FieldsFunc(name, isSlash), "..") {
			return fmt.Errorf("path %q must not contain \"..\"", call.Path)
		}
	}
	var fields map[string]any
	if json.Unmarshal(call.Body, &fields) == nil && fields["vhost"] != nil && fields["vhost"] != Placeholder {
		return fmt.Errorf("the body's vhost must be %s", Placeholder)
	}
	return nil
}

func isSlash(r rune) bool { return r == '/' || r == '\\' }

// resolve fills in the default method, the /api prefix and the vhost.
func resolve(call drivers.Call, vhost string) (method, path string, body []byte) {
	path = "/api/" + strings.TrimPrefix(strings.TrimPrefix(call.Path, "/"), "api/")
	return cmp.Or(strings.ToUpper(call.Method), http.MethodGet),
		strings.ReplaceAll(path, Placeholder, vhost),
		bytes.ReplaceAll(call.Body, []byte(Placeholder), []byte(vhost))
}
