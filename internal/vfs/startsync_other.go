//go:build !linux

package vfs

func (osFile) StartSync(_, _ int64) {}
