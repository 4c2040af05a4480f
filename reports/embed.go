// Package reports holds the parts of report.html.
package reports

import "embed"

// Page has the page's templates, styles and scripts, in the folder "page". It serves brokerlab's own
// renderer: the names and contents of its files can change in any release.
//
//go:embed page
var Page embed.FS
