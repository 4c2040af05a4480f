// Package run carries one cell out against a broker that is running, and records what happens. It judges nothing.
//
// [Run] prepares a [Cell] as a script, and gives it a cellRun, which takes the steps through the table of operations.
// Package schedule says which cells run where, and again.
package run
