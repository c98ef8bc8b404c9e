package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCheck makes check run before the command, and before the checks that it has already.
func addCheck(cmd *cobra.Command, check func(args []string) error) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := check(args); err != nil || earlier == nil {
			return err
		}
		return earlier(cmd, args)
	}
}

// refuseEmpty keeps an unset shell variable from quietly asking for something else.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Changed && (flag.Value.String() == "" || flag.Value.String() == "[]") {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// The annotations of flags that [refuseRepeats] reads.
const (
	// repeatable marks a flag that collects its values itself.
	repeatable = "repeatable"
	// repeatAdvice holds the end of the error for a second value.
	repeatAdvice = "repeat advice"
)

// refuseRepeats keeps a flag that takes one value from quietly dropping all but the last.
func refuseRepeats(flag *pflag.Flag) {
	if _, list := flag.Value.(pflag.SliceValue); !list && flag.Value.Type() != "bool" && flag.Annotations[repeatable] == nil {
		flag.Value = &singleValue{Value: flag.Value, advice: strings.Join(flag.Annotations[repeatAdvice], "")}
	}
}

type singleValue struct {
	pflag.Value
	first  *string
	advice string
}

func (v *singleValue) Set(typed string) error {
	if err := v.Value.Set(typed); err != nil {
		return err
	}
	if v.first != nil && *v.first != typed {
		return fmt.Errorf("it takes one value, and already has %q%s", *v.first, v.advice)
	}
	v.first = &typed
	return nil
}

// addChoice adds a flag that takes one of some words, in any letter case. Any other gets the refusal.
func addChoice[Word ~string](cmd *cobra.Command, into *Word, name, usage, refusal string, choices ...Word) {
	cmd.Flags().Func(name, usage, func(typed string) error {
		if *into = Word(strings.ToLower(strings.TrimSpace(typed))); !slices.Contains(choices, *into) {
			return errors.New(refusal)
		}
		return nil
	})
	var completions []string
	for _, choice := range choices {
		completions = append(completions, string(choice))
	}
	complete(cmd, name, completions...)
}

// complete gives shells the values of a flag.
func complete(cmd *cobra.Command, name string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
