package main

type googleCommands struct{}

func (d *daemon) wireGoogle() error { return nil }
