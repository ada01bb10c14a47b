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
	switch {
	case f.options.CheckWaits:
		return "waits"
	case f.options.Check:
		return "memory"
	}
	return ""
}

func (f checkFlag) Set(text string) error {
	on, err := strconv.ParseBool(cmp.Or(text, "false")) // String gives "" for off
	switch text = strings.ToLower(text); {
	case err == nil:
		f.options.Check, f.options.CheckWaits = on, false
	case text == "memory" || text == "waits":
		f.options.Check, f.options.CheckWaits = true, f.options.CheckWaits || text == "waits"
	default:
		return errors.New("write --check, or --check=waits")
	}
	return nil
}
