package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brokerlab/brokerlab/internal/lab"
)

// takesAnyText is the annotation of a flag whose value, or a command whose arguments, may hold a URL that is
// none of the lab's business.
const takesAnyText = "takes-any-text"

func allowAnyText(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Annotations = map[string][]string{takesAnyText: {}}
	}
}

var flagPrefix = regexp.MustCompile(`^--?[\w-]+=`)

// hiddenURLs holds the arguments that have room for a credential, by the text that stands in for each.
// Errors quote, cut and split arguments in many ways, so only the flags that take a URL get to see these.
type hiddenURLs map[string]string

func hideURLs(args []string) ([]string, hiddenURLs) {
	shown, hidden := append([]string{}, args...), hiddenURLs{} // given nil, cobra would read os.Args
	for i, arg := range args {
		flag := flagPrefix.FindString(arg)
		if value := arg[len(flag):]; lab.MayHoldCredential(value) {
			standIn := fmt.Sprintf("<the URL in argument %d>", i+1)
			shown[i], hidden[standIn] = flag+standIn, value
		}
	}
	return shown, hidden
}

// restore gives each URL back to its flag, and refuses one that stands anywhere else.
func (h hiddenURLs) restore(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing { // a shell asks for completions, and hands over the whole line
		return nil
	}
	var mistakes []error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		switch {
		case !slices.ContainsFunc(values, h.has):
		case flag.Annotations[takesAnyText] != nil:
			h.reveal(values)
			if flag.Value.Type() == "string" {
				mistakes = append(mistakes, flag.Value.Set(values[0]))
			} else {
				mistakes = append(mistakes, flag.Value.(pflag.SliceValue).Replace(values))
			}
		case lab.TakesURL(flag.Name):
			mistakes = append(mistakes, flag.Value.Set(h[values[0]]))
		case cmd.Flags().Lookup(flag.Name+"-url") != nil:
			mistakes = append(mistakes, lab.MisplacedURL("--"+flag.Name, flag.Name))
		default:
			mistakes = append(mistakes, lab.MisplacedURL("--"+flag.Name, "BROKER"))
		}
	})
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && cmd.Annotations[takesAnyText] != "" {
		h.reveal(args[dash:])
	}
	if slices.ContainsFunc(args, h.has) {
		mistakes = append(mistakes, lab.MisplacedURL(cmd.Name(), "BROKER"))
	}
	return errors.Join(mistakes...)
}

// reveal puts the URLs back into words that are for a user's own program.
func (h hiddenURLs) reveal(words []string) {
	for i, word := range words {
		if flag := flagPrefix.FindString(word); h.has(word[len(flag):]) {
			words[i] = flag + h[word[len(flag):]]
		}
	}
}

func (h hiddenURLs) has(text string) bool { return h[text] != "" }
