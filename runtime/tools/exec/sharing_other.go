//go:build !linux

package exec

import "errors"

func trySharing() (string, error) { return "", errors.New("it works only on Linux") }
