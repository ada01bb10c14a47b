package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/runtime"
)

// percentage is a flag such as 2%, held as a fraction. A bare number is a fraction already.
type percentage float64

func (p *percentage) Type() string { return "percentage" }

func (p *percentage) String() string {
	if *p == 0 {
		return ""
	}
	return fmt.Sprintf("%g%%", 100**p)
}

func (p *percentage) Set(text string) error {
	digits, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if isPercent {
		value /= 100
	}
	if err != nil || !(value > 0 && value < 1) {
		return errors.New("it must lie between 0% and 100%, as 2% does")
	}
	*p = percentage(value)
	return nil
}

// checkFlag is --check, with or without a value.
type checkFlag struct{ options *runtime.Options }

func (f checkFlag) Type() string { return "WHAT" }

func (f checkFlag) String() string {
	switch o := f.options; {
	case o.CheckWaits && o.CheckMemoryOnly:
		return "memory,waits"
	case o.CheckWaits:
		return "waits"
	case o.CheckMemoryOnly:
		return "memory"
	case o.Check:
		return "races"
	}
	return ""
}

func (f checkFlag) Set(text string) error {
	o := f.options
	if on, err := strconv.ParseBool(cmp.Or(text, "false")); err == nil { // String gives "" for off
		o.Check, o.CheckWaits, o.CheckMemoryOnly = on, false, false
		return nil
	}
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		switch word = strings.TrimSpace(word); word {
		case "memory", "races":
			o.CheckMemoryOnly = word == "memory"
		case "waits":
			o.CheckWaits = true
		default:
			return errors.New("write --check, --check=memory or --check=waits")
		}
	}
	o.Check = true
	return nil
}

// checked says what the options have looked for.
func checked(o *runtime.Options) string {
	what := "memory accesses"
	if !o.CheckMemoryOnly {
		what += ", races included"
	}
	if o.CheckWaits {
		what += ", and waits"
	}
	return what
}
