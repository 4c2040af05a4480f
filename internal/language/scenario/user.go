package scenario

func (p *parser) user(*Step) form {
	var u User
	return form{
		options: options{
			labs(required(opt("name", identifier, &u.Name, "The name by which clients log in as it."))),
			opt("publish", listOf(pattern), &u.Publish, "The topics that it may publish to. The default is none."),
			opt("consume", listOf(pattern), &u.Consume, "The queues and topics that it may consume. The default is none."),
		},
		finish: func(n *node) Operation {
			p.check(n.Get("name"), func(on *names) string { return taken(u.Name, "user", on.users) })
			p.each(func(on *names) { on.users = including(on.users, u.Name) })
			return u
		},
	}
}

func (p *parser) userOption(into *string) option {
	return opt("user", p.known("user", func(on *names) []string { return on.users }), into, "The user that it logs in as. The default may do all.")
}
