// Package manytargets tests a program with twelve targets: the five real ones, and NATS under other names.
package manytargets
