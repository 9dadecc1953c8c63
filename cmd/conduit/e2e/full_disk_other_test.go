//go:build !linux

package e2e

import "errors"

func refuseWrites(int, bool) error { return errors.ErrUnsupported }
