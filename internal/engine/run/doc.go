// Package run carries scenarios out against brokers, and records what happens. It judges nothing.
//
// A [Runner] prepares each [Cell] as a script, and groups the scripts that can share a broker. For each group it
// starts a deployment, and on that it gives every script a cellRun, which takes the steps through the table of
// operations. What a cell did comes back as a [Record].
package run
