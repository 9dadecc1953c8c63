package main

type afkCommands struct{}

func (d *daemon) wireAFK() error { return nil }
