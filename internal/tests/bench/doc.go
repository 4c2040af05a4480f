// Package bench holds benchmarks only. They set whole runs of the lab beside a bare boot of its slowest broker.
package bench
