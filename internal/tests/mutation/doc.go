// Package mutation holds tests only. They wrap the real drivers so that they misbehave, and check that
// the catalogue notices.
package mutation
