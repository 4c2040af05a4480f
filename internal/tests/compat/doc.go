// Package compat has only tests. They check that what users have stored keeps working: the files of each
// release, and a real sample of each kind of file that the lab writes.
//
// The archive and the samples in testdata are never edited. If a test fails, it is the lab that must change,
// unless the release's result was wrong: that goes into testdata/corrections.yaml, with its reason.
package compat
