// Package kit holds the parts that every driver needs and that know no broker.
//
//   - [Pump] takes deliveries from a client to a handler, and is most of a [drivers.Subscription].
//   - [Routes] and [Wildcards] work out which queues take a topic.
//   - [Node], [Addr] and [Conns] choose a node, and dial it again when a connection has ended.
//   - [Socket] and [Dialer] make connections that can be reset or go silent.
//   - [Lacks] and [Shape] check a plan and native settings without a server.
//   - [Trials] is the frame of the trials that inspect asks for.
//   - [Until], [Await] and [Both] bound a wait by a context.
//
// Barriers, last reads and the parsing of a protocol stay with each driver, since they are its own proof.
package kit
