package server

import (
	_ "embed"
	"fmt"
	"strings"
)

// wholeApplications are those of which a boot loads nearly every module.
const wholeApplications = "{rabbit*,ra,khepri*,osiris,horus,ranch,aten,seshat,syslog,systemd}"

// otherModules names what RabbitMQ 4.2 on Erlang 27 has loaded from other applications by its first handshake, as
// code:all_loaded() lists it. The list bears on speed alone: a name that an installation lacks is passed over, and a
// module that is not named is loaded when it is first called.
//
//go:embed preload.txt
var otherModules string

// loadAtOnce has Erlang load in one batch, before RabbitMQ starts, the modules that a boot needs. RabbitMQ would load
// them one by one, on one core, and each load copies Erlang's table of exported functions. The variable is
// unset so that the short-lived nodes that RabbitMQ starts for peer discovery do not load them too.
func loadAtOnce() string {
	return fmt.Sprintf(`ERL_AFLAGS=-eval 'os:unsetenv("ERL_AFLAGS"), `+
		`Files = filelib:wildcard("%s-*/ebin/*.beam", os:getenv("RABBITMQ_PLUGINS_DIR")), `+
		`Names = [filename:basename(File, ".beam") || File <- Files] ++ ["%s"], `+
		`code:ensure_modules_loaded([list_to_atom(Name) || Name <- Names])'`,
		wholeApplications, strings.Join(strings.Fields(otherModules), `","`))
}
